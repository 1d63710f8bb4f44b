package service

import (
	"slices"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// eligibility is who may take a task.
type eligibility struct {
	candidates []core.Candidate
	ineligible []contract.Ineligible
	// proposed is the framework's choice, unless the handoff rules it out.
	proposed string
	// unchallenged says that nobody was put up against the proposed agent.
	unchallenged bool
}

// eligibility applies the rules of eligibility in docs/reference/routing.md.
func (s *Service) eligibility(state *fold.State, h contract.Handoff, tag tag, now time.Time) eligibility {
	names, asserted := h.Candidates, h.Candidates != nil
	if !asserted {
		names = state.Registered()
	}
	excluded := make(map[string]bool, len(h.Exclude))
	for _, name := range h.Exclude {
		excluded[name] = true
	}
	f := eligibility{candidates: make([]core.Candidate, 0, len(h.Candidates))}
	logTime := s.ledger.Now()
	entered := make(map[string]bool, len(h.Candidates))
	for _, name := range names {
		agent, _ := state.Agent(name)
		declares := agent.Declares(tag.skill)
		if entered[name] || !asserted && !declares {
			continue
		}
		entered[name] = true
		switch {
		case excluded[name]:
			f.drop(name, contract.Excluded)
		case !declares && len(agent.Skills) > 0:
			f.drop(name, contract.LacksSkill)
		case agent.Disabled:
			f.drop(name, contract.Disabled)
		case !state.OutageEnd(name, logTime).IsZero():
			f.drop(name, contract.InOutage)
		default:
			f.candidates = append(f.candidates, s.candidate(state, name, tag.skill, tag.context))
		}
	}
	s.open.count(bucket{h.Namespace, tag.skill, tag.context}, f.candidates, now)
	if !excluded[h.Proposed] {
		f.proposed, f.unchallenged = h.Proposed, !entered[h.Proposed]
	}
	return f
}

func (f *eligibility) drop(agent, reason string) {
	f.ineligible = append(f.ineligible, contract.Ineligible{Agent: agent, Reason: reason})
}

// without drops the agents that would repeat a loop.
func (f eligibility) without(tried []string) eligibility {
	f.candidates = slices.DeleteFunc(f.candidates, func(c core.Candidate) bool {
		looped := slices.Contains(tried, c.Agent)
		if looped {
			f.drop(c.Agent, contract.InLoop)
		}
		return looped
	})
	if slices.Contains(tried, f.proposed) {
		f.proposed = ""
	}
	return f
}

// candidate returns what an agent, registered or not, brings to one cell.
func (s *Service) candidate(state *fold.State, name, skill string, context core.Context) core.Candidate {
	agent, _ := state.Agent(name)
	return core.Candidate{
		Agent:      name,
		Revision:   agent.Revision,
		Prior:      s.prior(agent, skill, context),
		Cost:       agent.Cost,
		Generalist: slices.Contains(agent.Skills, contract.AnySkill),
	}
}

// undeclaredConfidence is that of an agent which declares none.
const undeclaredConfidence = 0.5

// prior is Eq. 3's confidence and κ for an agent in one cell. A backbone's
// fingerprint was measured, so it beats what the agent claims.
func (s *Service) prior(agent event.Agent, skill string, context core.Context) core.Prior {
	if measured, known := s.planner.Prior(agent.Backbone); known {
		return measured
	}
	confidence, claimed := agent.Confidence.For(skill, context)
	if !claimed {
		confidence = undeclaredConfidence
	}
	return core.Prior{Confidence: confidence, Strength: s.settings.Learning.Kappa}
}

// revisions notes the revision of every agent that an outcome could name.
func revisions(state *fold.State, h contract.Handoff, f eligibility) map[string]string {
	all := map[string]string{}
	note := func(name string) {
		if agent, _ := state.Agent(name); agent.Revision != "" {
			all[name] = agent.Revision
		}
	}
	note(h.From)
	note(h.Proposed)
	for _, c := range f.candidates {
		note(c.Agent)
	}
	for _, out := range f.ineligible {
		note(out.Agent)
	}
	return all
}

// belief is what the deciding policy makes of an observer's evidence in one cell.
func (s *Service) belief(state *fold.State, observer string, c core.Cell) core.Belief {
	return s.policy.Belief(state.Evidence(observer), c.Skill, c.Context, s.candidate(state, c.Agent, c.Skill, c.Context))
}
