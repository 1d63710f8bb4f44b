package fold

import (
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// applyOutcome is told if later events have been applied, in which case a refold is on its way.
func (s *State) applyOutcome(at int64, o *event.Outcome, outOfOrder bool) Effect {
	if outOfOrder && o.Supersedes != nil {
		// Until then, a batch of late ratings would count twice and look like a change.
		s.Rollout.correct(at, o)
		return Effect{}
	}
	if s.FirstOutcome == 0 || at < s.FirstOutcome {
		s.FirstOutcome = at
	}
	if o.Accounting != nil {
		s.Rollout.account(at, o)
	}
	if o.Label != nil {
		s.applyLabel(at, o)
	}
	switch {
	case o.Team != nil:
		return s.Teams.learn(o)
	case o.Late != nil:
		s.Trends.tally(at, o)
	case o.HasFinding() && o.Status != contract.Cancelled && o.Agent != "":
		s.Seen[o.Agent] = true
		s.trackOutage(at, o)
		s.Trends.add(at, o)
	}
	if !teaches(o) {
		return Effect{}
	}
	lesson := lessonOf(o)
	lesson.CurrentRevision = s.agents[o.Agent].Revision
	effect := teach(s.evidenceToLearn(""), lesson, o.Late)
	s.Trends.mark(at, effect.Changes)
	if s.rules.Local && o.Observer != "" {
		effect.Cells += teach(s.evidenceToLearn(o.Observer), lesson, o.Late).Cells
	}
	return effect
}

func teaches(o *event.Outcome) bool { return o.Learned || o.Late != nil && o.Late.Learned }

func lessonOf(o *event.Outcome) core.Outcome {
	lesson := core.Outcome{Cell: o.Cell, Revision: o.Revision, Cost: o.TotalUsage().Cost, Tokens: o.Tokens, Failed: o.Failed}
	if o.Score != nil {
		lesson.Score = *o.Score
	}
	return lesson
}

func teach(evidence *core.Evidence, lesson core.Outcome, late *event.Late) Effect {
	if late != nil {
		evidence.LearnUsage(lesson, late.Earlier)
		return Effect{}
	}
	before := evidence.Len()
	changes := evidence.Learn(lesson)
	return Effect{Cells: evidence.Len() - before, Changes: changes}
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
