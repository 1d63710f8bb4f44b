package route

import (
	"slices"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/tagging"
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
func (r *Router) eligibility(state *fold.State, h contract.Handoff, tag tagging.Tag, now time.Time) eligibility {
	names, asserted := h.Candidates, h.Candidates != nil
	if !asserted {
		names = state.Registered()
	}
	excluded := make(map[string]bool, len(h.Exclude))
	for _, name := range h.Exclude {
		excluded[name] = true
	}
	f := eligibility{candidates: make([]core.Candidate, 0, len(h.Candidates))}
	logTime := r.Jobs.Ledger.Now()
	entered := make(map[string]bool, len(h.Candidates))
	for _, name := range names {
		agent, _ := state.Agent(name)
		declares := agent.Declares(tag.Skill)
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
			f.candidates = append(f.candidates, r.Beliefs.Candidate(state, name, tag.Skill, tag.Context))
		}
	}
	r.Jobs.Open.Count(h.Namespace, tag.Skill, tag.Context, f.candidates, now)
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
