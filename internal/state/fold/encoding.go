package fold

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"cadmas/internal/state/event"
)

// A state is saved and exported as records, each of a kind that one letter names.
const (
	SummaryRecord  = 's'
	AgentRecord    = 'a'
	ObserverRecord = 'o' // whose evidence follows
	EvidenceRecord = 'e'
	TrendsRecord   = 't'
	TeamsRecord    = 'b' // of one backbone
	TriageRecord   = 'r'
	RolloutRecord  = 'l'
	TaughtRecord   = 'g' // the rows of logs
)

// ExportedRecords gives the name in an export of each kind of record but the summary.
var ExportedRecords = map[byte]string{
	AgentRecord: "agent", TrendsRecord: "trend", ObserverRecord: "observer", EvidenceRecord: "evidence", TriageRecord: "triage",
	RolloutRecord: "rollout", TeamsRecord: "teams", TaughtRecord: "taught",
}

// Encode passes on every record of the state but its summary.
func (s *State) Encode(write func(kind byte, record any)) (err error) {
	for _, name := range s.names {
		write(AgentRecord, s.agents[name])
	}
	s.Trends.encode(func(record trendsRecord) { write(TrendsRecord, record) })
	s.Taught.encode(func(record taughtRecord) { write(TaughtRecord, record) })
	if s.Rollout != (Rollout{}) {
		write(RolloutRecord, &s.Rollout)
	}
	err = s.triage.Encode(func(record json.RawMessage) error {
		write(TriageRecord, record)
		return nil
	})
	err = cmp.Or(err, s.Teams.encode(func(record teamsRecord) { write(TeamsRecord, record) }))
	for observer, evidence := range s.evidence {
		write(ObserverRecord, observer)
		err = cmp.Or(err, evidence.Encode(func(record json.RawMessage) error {
			write(EvidenceRecord, record)
			return nil
		}))
	}
	return err
}

// Decoder builds a state from its records, in the order that they were written.
type Decoder struct {
	State    *State
	observer string
}

// Decode adds one record. It passes over a kind that a later version added.
func (d *Decoder) Decode(kind byte, data []byte) error {
	switch kind {
	case SummaryRecord:
		return json.Unmarshal(data, &d.State.Summary)
	case AgentRecord:
		var agent event.Agent
		if err := json.Unmarshal(data, &agent); err != nil {
			return err
		}
		d.State.register(agent)
	case TrendsRecord:
		return d.State.Trends.decode(data)
	case TriageRecord:
		return d.State.triage.Decode(data)
	case RolloutRecord:
		return json.Unmarshal(data, &d.State.Rollout)
	case TaughtRecord:
		return d.State.Taught.decode(data)
	case TeamsRecord:
		return d.State.Teams.decode(data)
	case ObserverRecord:
		return json.Unmarshal(data, &d.observer)
	case EvidenceRecord:
		return d.State.evidenceToLearn(d.observer).Decode(data)
	}
	return nil
}

// Cells returns the number of cells of the observer that is being decoded.
func (d *Decoder) Cells() int { return d.State.Evidence(d.observer).Len() }

// Localize gives a state from another log its namespace in this one, and drops
// the activity that a wrong clock there put further ahead than skew.
func (s *State) Localize(namespace string, now time.Time, skew time.Duration) {
	for name, agent := range s.agents {
		agent.Namespace = namespace
		s.agents[name] = agent
	}
	s.FirstOutcome = min(s.FirstOutcome, now.UnixNano())
	for i, line := range s.Trends.timelines {
		s.Trends.timelines[i] = slices.DeleteFunc(line, func(p Period) bool { return p.Start > now.Add(skew).UnixNano() })
	}
}
