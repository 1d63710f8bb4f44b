package fold

import (
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

func (s *State) applyOutcome(at int64, o *event.Outcome) (effect Effect) {
	if s.FirstOutcome == 0 || at < s.FirstOutcome {
		s.FirstOutcome = at
	}
	if o.Accounting != nil {
		s.Rollout.account(at, o)
	}
	if o.Label != nil {
		s.applyLabel(at, o)
	}
	if o.Team != nil && o.Learned {
		return s.Teams.learn(o)
	}
	if !o.HasFinding() || o.Status == contract.Cancelled || o.Agent == "" { // a team's outcome names no agent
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
		changes := evidence.Learn(core.Outcome{
			Cell: o.Cell, Revision: o.Revision, CurrentRevision: s.agents[o.Agent].Revision, Score: *o.Score, Cost: o.TotalCost(), Failed: o.Failed,
		})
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
func (s *State) trackOutage(at int64, o *event.Outcome) {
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
