package ledger

import (
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
)

// Rules are the settings that shape the fold. A change applies from the
// checkpoint on.
type Rules struct {
	// Local also keeps each observer's evidence apart.
	Local bool `json:"local"`
	// An outage lasts FirstOutage, and twice as long each time that it recurs,
	// up to LongestOutage.
	FirstOutage   time.Duration `json:"first_outage"`
	LongestOutage time.Duration `json:"longest_outage"`
}

// State is the fold of one namespace's events.
type State struct {
	rules Rules
	summary
	registry
	evidence map[string]*core.Evidence // by observer; "" pools them all
	Trends   Trends
}

// summary is the small part of a state.
type summary struct {
	// Head is the latest position that was folded.
	Head         position `json:"head"`
	FirstOutcome int64    `json:"first_outcome"`
	// Brake holds what has been set for the namespace, and no defaults.
	Brake   contract.Namespace `json:"brake"`
	Outages map[string]outage  `json:"outages"`
	// Seen holds the agents that have an outcome, registered or not.
	Seen map[string]bool `json:"seen"`
}

type outage struct {
	Until  int64         `json:"until"`
	Length time.Duration `json:"length"`
}

// noEvidence is only ever read.
var noEvidence = core.NewEvidence()

func newState(rules Rules) *State {
	return &State{
		rules:    rules,
		summary:  summary{Outages: map[string]outage{}, Seen: map[string]bool{}},
		registry: registry{agents: map[string]contract.Agent{}, declarers: map[string]int{}},
		evidence: map[string]*core.Evidence{},
		Trends:   newTrends(),
	}
}

// Evidence returns what an observer has seen: everything, unless beliefs are local.
func (s *State) Evidence(observer string) *core.Evidence {
	if !s.rules.Local {
		observer = ""
	}
	if e := s.evidence[observer]; e != nil {
		return e
	}
	return noEvidence
}

// OutageEnd returns when the agent's outage ends, or the zero time if it is in none.
func (s *State) OutageEnd(agent string, now time.Time) time.Time {
	if until := s.Outages[agent].Until; until > now.UnixNano() {
		return time.Unix(0, until).UTC()
	}
	return time.Time{}
}

// HasRoomFor reports whether outcomes may be kept for this agent.
func (s *State) HasRoomFor(agent string) bool {
	_, registered := s.agents[agent]
	return registered || s.Seen[agent] || len(s.Seen) < contract.MaxAgents
}

func (s *State) cells() (n int) {
	for _, e := range s.evidence {
		n += e.Len()
	}
	return n
}

// Effect is what folding one event did.
type Effect struct {
	// Cells counts the cells that it added, less those that it removed.
	Cells int
	// Changes are those that it revealed in the pooled evidence.
	Changes []core.Change
}

func (s *State) apply(e Event) Effect {
	s.Head = max(s.Head, e.position())
	switch {
	case e.Outcome != nil:
		return s.applyOutcome(e.Time, e.Outcome)
	case e.Hindsight != nil:
		s.Trends.count(e.Hindsight.Time, e.Hindsight.Agent, Tally{Misdelegations: 1})
	case e.Reset != nil:
		return s.applyReset(*e.Reset)
	case e.Registered != nil:
		s.register(*e.Registered)
	case e.Removed != "":
		s.remove(e.Removed)
	case e.Brake != nil:
		if e.Brake.Mode != "" {
			s.Brake.Mode = e.Brake.Mode
		}
		if e.Brake.Learning != nil {
			s.Brake.Learning = e.Brake.Learning
		}
	}
	return Effect{}
}

func (s *State) applyOutcome(at int64, o *Outcome) (effect Effect) {
	if s.FirstOutcome == 0 || at < s.FirstOutcome {
		s.FirstOutcome = at
	}
	if o.Status == contract.Cancelled || o.Agent == "" { // a team's outcome names no agent
		return effect
	}
	s.Seen[o.Agent] = true
	s.trackOutage(at, o)
	s.Trends.add(at, o)
	if !o.Learned {
		return effect
	}
	observers := []string{""}
	if s.rules.Local && o.Observer != "" {
		observers = append(observers, o.Observer)
	}
	for _, observer := range observers {
		evidence := s.evidenceToLearn(observer)
		before := evidence.Len()
		changes := evidence.Learn(core.Outcome{Cell: o.Cell, Revision: o.Revision, Score: *o.Score, Cost: o.Cost})
		if observer == "" {
			s.Trends.mark(at, o.Cell, changes)
			effect.Changes = changes
		}
		effect.Cells += evidence.Len() - before
	}
	return effect
}

func (s *State) evidenceToLearn(observer string) *core.Evidence {
	if s.evidence[observer] == nil {
		s.evidence[observer] = core.NewEvidence()
	}
	return s.evidence[observer]
}

// trackOutage ignores whatever is reported during an outage: that is work from
// before it, so it neither lengthens the outage nor shows that it is over.
func (s *State) trackOutage(at int64, o *Outcome) {
	last := s.Outages[o.Agent]
	switch {
	case at < last.Until:
	case o.Status == contract.Unavailable:
		length := s.rules.FirstOutage
		if time.Duration(at-last.Until) < s.rules.LongestOutage {
			length = min(2*last.Length, s.rules.LongestOutage)
		}
		s.Outages[o.Agent] = outage{Until: at + int64(length), Length: length}
	default:
		delete(s.Outages, o.Agent)
	}
}
