package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

const shownDisagreements = 20

// shadowOf returns nil if no scored job in shadow mode had a choice of agents.
func shadowOf(state *fold.State) *contract.ShadowAdvice {
	total, swaps := state.Trends.Shadow()
	if total.Outcomes == 0 {
		return nil
	}
	commonest := slices.SortedFunc(maps.Keys(swaps), func(a, b fold.Swap) int {
		return cmp.Or(swaps[b].Disagreed-swaps[a].Disagreed, compareCells(a.Cell, b.Cell), strings.Compare(a.Recommended, b.Recommended))
	})
	advice := &contract.ShadowAdvice{Outcomes: total.Outcomes, Disagreed: total.Disagreed, Exploring: total.Exploring, Disagreements: []contract.Disagreement{}}
	for _, s := range commonest[:min(len(commonest), shownDisagreements)] {
		advice.Disagreements = append(advice.Disagreements, contract.Disagreement{
			Agent: s.Agent, Skill: s.Skill, Context: s.Context.Labels(), Recommended: s.Recommended, Disagreed: swaps[s].Disagreed, Exploring: swaps[s].Exploring,
		})
	}
	return advice
}
