package query

import (
	"cmp"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

const shownDisagreements = 20

func shadowEstimate(total fold.Advised, disagreements []fold.Disagreement) *contract.ShadowEstimate {
	if total.Outcomes == 0 {
		return nil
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
	return estimate
}
