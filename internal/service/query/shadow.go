package query

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

const (
	shownDisagreements = 20
	// leastEvidence is how many outcomes an agent needs in a cell to be compared there.
	leastEvidence = 5
	// shadowDeviations is wider than 95% asks, since each recommended agent was
	// picked for looking best.
	shadowDeviations = 2.6
)

// shadowEstimate returns nil if the namespace has never been in shadow mode.
func (r *Reader) shadowEstimate(state *fold.State) *contract.ShadowEstimate {
	total, disagreements := state.Trends.Shadow()
	if total.Outcomes == 0 {
		if r.controls(state).Mode != contract.Shadow || state.FirstOutcome == 0 {
			return nil
		}
		return &contract.ShadowEstimate{
			Disagreements: []contract.Disagreement{},
			NoEvidence:    "No scored handoff in shadow mode has had a choice of agents. Send candidates, and report outcomes by their decisions.",
		}
	}
	advice := func(a fold.Advised) contract.Advice {
		return contract.Advice{Disagreed: a.Disagreed, Untried: a.Untried, Gain: a.Gain}
	}
	slices.SortFunc(disagreements, func(a, b fold.Disagreement) int {
		return cmp.Or(cmp.Compare(b.Gain, a.Gain), compareCells(a.Cell, b.Cell), strings.Compare(a.Recommended, b.Recommended))
	})
	estimate := &contract.ShadowEstimate{
		Outcomes: total.Outcomes, Explore: total.Explore, Advice: advice(total), Disagreements: []contract.Disagreement{},
	}
	for _, d := range disagreements[:min(len(disagreements), shownDisagreements)] {
		estimate.Disagreements = append(estimate.Disagreements, contract.Disagreement{
			Agent: d.Agent, Skill: d.Skill, Context: d.Context.Labels(), Recommended: d.Recommended, Advice: advice(d.Advised),
		})
	}
	if !r.compareSwaps(state, disagreements, estimate) {
		estimate.Gain = 0
		estimate.NoEvidence = "The other agents have hardly been tried on these tasks. Route a small share of the sessions, or teach the sidecar their past outcomes."
	}
	return estimate
}

// compareSwaps fills in what the swaps would have changed for a task, by today's
// beliefs. It reports whether both agents are known for at least half of them.
func (r *Reader) compareSwaps(state *fold.State, swaps []fold.Disagreement, estimate *contract.ShadowEstimate) bool {
	// Each cell's part of the tasks: those that it would gain, less those that it would lose.
	var cells []core.Cell
	parts, known, evidence := map[core.Cell]float64{}, 0, state.Evidence("")
	for _, d := range swaps {
		to := core.Cell{Agent: d.Recommended, Skill: d.Skill, Context: d.Context}
		if min(evidence.Observations(d.Cell), evidence.Observations(to)) >= leastEvidence {
			part := float64(d.Disagreed) / float64(estimate.Outcomes)
			parts[to], parts[d.Cell], known, cells = parts[to]+part, parts[d.Cell]-part, known+d.Disagreed, append(cells, to, d.Cell)
		}
	}
	// If it always wished to explore, it kept the framework's choice only for lack of evidence.
	if 2*known < estimate.Disagreed || estimate.Disagreed == 0 && (2*estimate.Explore > estimate.Outcomes || !hasAlternatives(state)) {
		return false
	}
	slices.SortFunc(cells, compareCells)
	var gain, variance, cost float64
	priced := true
	for _, c := range slices.Compact(cells) {
		belief, price := r.belief(state, "", c), costOf(state, c)
		gain, variance = gain+parts[c]*belief.Mean(), variance+math.Pow(parts[c]*belief.StdDev(), 2)
		if priced = priced && price != nil; priced {
			cost += parts[c] * *price
		}
	}
	radius := shadowDeviations * math.Sqrt(variance)
	if estimate.Success = (&contract.Interval{Difference: gain, Low: gain - radius, High: gain + radius}); priced && len(cells) > 0 {
		estimate.CostDifference = &cost
	}
	return true
}

func hasAlternatives(state *fold.State) bool { return len(state.Seen) > 1 }
