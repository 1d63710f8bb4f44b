package learn

import (
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// The rule that docs/reference/conversations.md describes.
const (
	// Another agent is clearly likelier to succeed if, with probability
	// sureEnough, its chance is higher by clearGap.
	clearGap   = 0.1
	sureEnough = 0.7
	// A task is hard for everyone if no eligible agent's chance reaches this.
	hardBelow = 1.0 / 3
)

// assess gives an outcome its finding, from the evidence in state.
func (l *Learner) assess(state *fold.State, c *credit) event.Finding {
	switch {
	case c.Status == contract.Unavailable:
		return event.Finding{Verdict: contract.VerdictOutage}
	case c.Status == contract.Cancelled:
		return event.Finding{Verdict: contract.VerdictCancelled}
	case *c.Score >= contract.PassMark:
		return event.Finding{Verdict: contract.VerdictSuccess}
	case c.plan != nil, len(c.Failed) > 0: // a team has no peers, and a task that others have failed is a hard one
		return event.Finding{Verdict: contract.VerdictFailure}
	}
	best, d := l.bestAlternative(state, c), c.job.Entry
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
	case picked && blamed.BetterAgent != "" && len(d.Plan) > 1: // it went first because others could follow
		return event.Finding{Verdict: contract.VerdictSaving}
	case blamed.BetterAgent != "":
		return blamed
	case best.dearer || picked && slices.Contains(d.ChangedBy, core.Cost):
		return event.Finding{Verdict: contract.VerdictSaving}
	case best.hard:
		return event.Finding{Verdict: contract.VerdictHard}
	}
	return event.Finding{Verdict: contract.VerdictFailure}
}

// alternative is the other eligible agent that was likeliest to be clearly better.
type alternative struct {
	agent       string
	probability float64
	// dearer says that some agent was clearly better, but not by its extra cost.
	dearer bool
	// hard says that there were others, and that none is likely to succeed either.
	hard bool
}

func (l *Learner) bestAlternative(state *fold.State, c *credit) alternative {
	believe := func(agent string) core.Posterior {
		return l.Assessor.Of(state, "", core.Cell{Agent: agent, Skill: c.Skill, Context: c.Context}).Posterior
	}
	own, others := believe(c.Agent), l.alternatives(state, c)
	var ownPrice float64
	if c.job.Entry != nil {
		if at := slices.IndexFunc(c.job.Candidates, func(rated contract.Candidate) bool { return rated.Agent == c.Agent }); at >= 0 {
			ownPrice = c.job.Candidates[at].Price
		}
	}
	best := alternative{hard: len(others) > 0 && own.Mean() < hardBelow}
	for _, other := range others {
		belief := believe(other.Agent)
		best.hard = best.hard && belief.Mean() < hardBelow
		if belief.Mean() < own.Mean()+clearGap/2 {
			continue // spares the integral where it cannot reach sureEnough
		}
		probability := belief.Exceeds(own, clearGap)
		if premium := other.Price - ownPrice; premium > 0 && probability >= sureEnough {
			probability, best.dearer = belief.Exceeds(own, clearGap+premium), true
		}
		if probability > best.probability {
			best.agent, best.probability = other.Agent, probability
		}
	}
	return best
}

// alternatives lists who else could have had the task: the decision's
// candidates or, without a decision, the agents that declare the skill. An agent
// that was down could not.
func (l *Learner) alternatives(state *fold.State, c *credit) (others []contract.Candidate) {
	if c.job.Entry != nil {
		return slices.DeleteFunc(slices.Clone(c.job.Candidates), func(other contract.Candidate) bool {
			// The report of an outage can come after that of its stand-in.
			down := c.job.WasDown(other.Agent) || other.Agent == c.job.Chosen() && !state.OutageEnd(other.Agent, l.Jobs.Ledger.Now()).IsZero()
			return other.Agent == c.Agent || down
		})
	}
	for _, name := range state.Registered() {
		if agent, _ := state.Agent(name); name != c.Agent && agent.Declares(c.Skill) && !agent.Disabled && state.OutageEnd(name, l.Jobs.Ledger.Now()).IsZero() {
			others = append(others, contract.Candidate{Agent: name})
		}
	}
	return others
}

// sidecarPicked reports whether the agent had the task by the policy's choice.
func sidecarPicked(d *history.Entry, agent string) bool {
	framework := []core.Reason{contract.Shadowed, contract.InControl, contract.ProposedUnchallenged, core.NobodyEligible, core.Fixed}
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
