package core

import (
	"math/rand/v2"
	"slices"
)

// This file is the paper's policy, with three differences. The transfer is worked
// out for each decision, and not once when a context is first met. Beliefs are
// shared by all observers unless they are set to be local. And a holder that is no
// candidate cannot keep a task, or a triage agent would never hand anything on.

// believeWithTransfer is Eq. 3 and 9 with the cold-start transfer of section
// 3.6: adjacent contexts lend m pseudo-observations at their pooled posterior
// mean. As m is constant, its weight against n outcomes fades as m/(m+n).
func believeWithTransfer(p Params, e *Evidence, skill string, z Context) func(Candidate) Posterior {
	steps, families := z.steps(), z.families()
	return func(c Candidate) Posterior {
		own := e.cellTally(Cell{c.Agent, skill, z})
		var adjacent tally
		for _, step := range steps {
			adjacent = adjacent.plus(e.cellTally(Cell{c.Agent, skill, step}))
		}
		for _, family := range families {
			adjacent = adjacent.plus(e.families[Cell{c.Agent, skill, family}].minus(own))
		}
		b := c.Prior.beta().update(own)
		if adjacent.Count > 0 {
			mean := c.Prior.beta().update(adjacent).Mean()
			b.Alpha += p.Transfer * mean
			b.Beta += p.Transfer * (1 - mean)
		}
		return b
	}
}

// chooseCautiously is Eq. 7 and 8. To say which factors changed the choice, it
// applies the rule again without each.
func chooseCautiously(p Params, _ *Evidence, h Handoff, ratings []Rating, rng *rand.Rand) Decision {
	scores := func(gamma, costWeight float64) []float64 {
		all := make([]float64, len(ratings))
		for i, r := range ratings {
			all[i] = r.Posterior.Score(gamma) - costWeight*r.Price
		}
		return all
	}
	actual := scores(p.Gamma, 1)
	for i := range ratings {
		ratings[i].Score = actual[i]
	}
	tied, reason := winners(h, actual, p.Delta)
	chosen := tied[rng.IntN(len(tied))]
	d := Decision{Agent: ratings[chosen].Agent, Reason: reason, Propensity: 1 / float64(len(tied))}

	without := func(factor Factor, scores []float64, delta float64) {
		if others, _ := winners(h, scores, delta); !slices.Contains(others, chosen) {
			d.ChangedBy = append(d.ChangedBy, factor)
		}
	}
	without(Uncertainty, scores(0, 1), p.Delta)
	without(Margin, actual, 0)
	without(Cost, scores(p.Gamma, 0), p.Delta)
	return d
}

// tolerance is the difference below which two scores are equal: rounding must
// not break a tie or clear the margin.
const tolerance = 1e-12

// winners applies Eq. 8, or Eq. 5 if the holder is no candidate. It returns the
// positions of the candidates among which chance must decide.
func winners(h Handoff, scores []float64, delta float64) ([]int, Reason) {
	best := slices.Max(scores)
	if holder := h.position(h.From); holder >= 0 && best <= scores[holder]+delta+tolerance {
		if scores[holder] < best-tolerance {
			return []int{holder}, WithinMargin
		}
		return []int{holder}, BestScore
	}
	var tied []int
	for i, score := range scores {
		if score >= best-tolerance {
			tied = append(tied, i)
		}
	}
	if len(tied) == 1 {
		return tied, BestScore
	}
	if proposed := h.position(h.Proposed); slices.Contains(tied, proposed) {
		return []int{proposed}, TieProposed
	}
	return tied, TieRandom
}

// position returns the agent's place among the candidates, or -1.
func (h Handoff) position(agent string) int {
	return slices.IndexFunc(h.Candidates, func(c Candidate) bool { return c.Agent == agent })
}
