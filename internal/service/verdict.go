package service

import (
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// The rule that docs/reference/misdelegations.md describes.
const (
	// passMark is the least score that is a success.
	passMark = 0.5
	// Another agent is clearly likelier to succeed if, with probability
	// sureEnough, its chance is higher by clearGap.
	clearGap   = 0.1
	sureEnough = 0.7
	// A task is hard for everyone if no eligible agent's chance reaches this.
	hardBelow = 1.0 / 3
	// assessingPolicy weighs the evidence whichever policy decided, since it
	// alone sees both context and change.
	assessingPolicy = "adaptive"
)

// assess gives an outcome its verdict, from the evidence in state.
func (s *Service) assess(state *fold.State, c *credit) event.Finding {
	switch {
	case c.Status == contract.Unavailable:
		return event.Finding{Verdict: contract.VerdictOutage}
	case c.Status == contract.Cancelled:
		return event.Finding{Verdict: contract.VerdictCancelled}
	case *c.Score >= passMark:
		return event.Finding{Verdict: contract.VerdictSuccess}
	}
	best, d := s.bestRival(state, c), c.decision
	blamed := event.Finding{Verdict: contract.VerdictMisdelegation, Cause: cause(d, c.Agent)}
	if best.probability >= sureEnough {
		blamed.BetterAgent, blamed.Probability = best.agent, best.probability
	}
	switch picked := sidecarPicked(d, c.Agent); {
	case c.Status == contract.Declined:
		blamed.Cause = contract.CauseHandedBack
		return blamed
	case picked && d.Reason == core.Explore:
		return event.Finding{Verdict: contract.VerdictExploration}
	case blamed.BetterAgent != "":
		return blamed
	case best.dearer || picked && slices.Contains(d.ChangedBy, core.Cost):
		return event.Finding{Verdict: contract.VerdictSaving}
	case best.highestMean < hardBelow:
		return event.Finding{Verdict: contract.VerdictHard}
	}
	return event.Finding{Verdict: contract.VerdictFailure}
}

// rival is the other eligible agent that was likeliest to be clearly better.
type rival struct {
	agent       string
	probability float64
	// dearer says that some agent was clearly better, but not by its extra cost.
	dearer bool
	// highestMean is over all eligible agents, the one that failed included.
	highestMean float64
}

func (s *Service) bestRival(state *fold.State, c *credit) rival {
	believe := func(agent string) core.Posterior {
		return s.assessor.Belief(state.Evidence(""), c.Skill, c.Context, s.candidate(state, agent, c.Skill, c.Context)).Posterior
	}
	own, others := believe(c.Agent), alternatives(state, c)
	best := rival{highestMean: own.Mean()}
	for _, other := range others {
		belief := believe(other.Agent)
		best.highestMean = max(best.highestMean, belief.Mean())
		if belief.Mean() < own.Mean()+clearGap/2 {
			continue // spares the integral where it cannot reach sureEnough
		}
		probability := belief.Exceeds(own, clearGap)
		if premium := premium(c.decision, c.Agent, other); premium > 0 && probability >= sureEnough {
			probability, best.dearer = belief.Exceeds(own, clearGap+premium), true
		}
		if probability > best.probability {
			best.agent, best.probability = other.Agent, probability
		}
	}
	return best
}

// alternatives lists who else could have had the task: the decision's
// candidates or, without a decision, the agents that declare the skill.
func alternatives(state *fold.State, c *credit) (others []contract.Candidate) {
	if c.decision != nil {
		return slices.DeleteFunc(slices.Clone(c.decision.Candidates), func(other contract.Candidate) bool { return other.Agent == c.Agent })
	}
	for _, name := range state.Registered() {
		if agent, _ := state.Agent(name); name != c.Agent && agent.Declares(c.Skill) && !agent.Disabled {
			others = append(others, contract.Candidate{Agent: name})
		}
	}
	return others
}

// premium is what another agent was expected to cost beyond the one that did the
// work, in units of success.
func premium(d *history.Entry, agent string, other contract.Candidate) float64 {
	if d == nil || d.SuccessValue == 0 || other.Cost == nil {
		return 0
	}
	extra := *other.Cost
	for _, c := range d.Candidates {
		if c.Agent == agent && c.Cost != nil {
			extra -= *c.Cost
		}
	}
	return extra / d.SuccessValue
}

// sidecarPicked reports whether the agent had the task by the policy's choice.
func sidecarPicked(d *history.Entry, agent string) bool {
	framework := []core.Reason{contract.Shadowed, contract.ProposedUnchallenged, core.NobodyEligible, core.Fixed}
	return d != nil && d.Chosen() == agent && !slices.Contains(framework, d.Reason)
}

func cause(d *history.Entry, agent string) contract.Cause {
	switch {
	case !sidecarPicked(d, agent):
		return contract.CauseFramework
	case d.Degraded:
		return contract.CauseFallback
	case d.Reason == core.WithinMargin:
		return contract.CauseMargin
	}
	return contract.CauseStale
}
