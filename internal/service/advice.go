package service

import (
	"cmp"
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// adviceOn returns what the sidecar would have done instead of giving the task
// to worker, or nil if it had no pick of its own or was not in shadow mode. It
// goes by the beliefs at the decision, which the outcome has not yet moved.
func adviceOn(d contract.Decision, worker string) *event.Advice {
	if d.Mode != contract.Shadow || d.Recommended == "" || len(d.Specialists) > 0 {
		return nil
	}
	advice := &event.Advice{Agent: d.Recommended}
	if d.RecommendedReason == core.Explore {
		// In shadow mode a wish to explore is never met, and so never ends.
		// Counting its cost on every task would say nothing of live mode.
		advice.Agent, advice.Explore = bestBet(d), d.Recommended != worker
	}
	rating := func(agent string) int {
		return slices.IndexFunc(d.Candidates, func(c contract.Candidate) bool { return c.Agent == agent })
	}
	if own, theirs := rating(advice.Agent), rating(worker); own >= 0 && theirs >= 0 && own != theirs {
		advice.Gain = d.Candidates[own].Mean - d.Candidates[theirs].Mean
		advice.Untried = d.Candidates[own].Observations == 0
	}
	return advice
}

// bestBet returns the candidate with the highest mean, net of its cost.
func bestBet(d contract.Decision) string {
	value := func(c contract.Candidate) float64 {
		if c.Cost == nil || d.SuccessValue == 0 {
			return c.Mean
		}
		return c.Mean - *c.Cost/d.SuccessValue
	}
	return slices.MaxFunc(d.Candidates, func(a, b contract.Candidate) int { return cmp.Compare(value(a), value(b)) }).Agent
}
