package core

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// This file holds the paper's baselines (section 5.3 and 5.5).

func believePerSkill(_ Params, e *Evidence, skill string, _ Context) func(Candidate) Posterior {
	return func(c Candidate) Posterior {
		return c.Prior.beta().update(e.skillTally(c.Agent, skill))
	}
}

func believePerContext(_ Params, e *Evidence, skill string, z Context) func(Candidate) Posterior {
	return func(c Candidate) Posterior { return c.Prior.beta().update(e.cellTally(Cell{c.Agent, skill, z})) }
}

func chooseByMean(p Params, e *Evidence, h Handoff, ratings []Rating, rng *rand.Rand) Decision {
	p.Gamma = 0
	return chooseCautiously(p, e, h, ratings, rng)
}

// chooseOneForAll gives every task to a generalist. Where that leaves a choice,
// it takes the proposed agent, and then the one that has done most so far.
func chooseOneForAll(_ Params, e *Evidence, h Handoff, ratings []Rating, rng *rand.Rand) Decision {
	rank := make([]float64, len(ratings))
	for i, c := range h.Candidates {
		ratings[i].Score = ratings[i].Mean()
		done := float64(e.agentTally(c.Agent).Count)
		rank[i] = done / (done + 1)
		if c.Agent == h.Proposed {
			rank[i]++
		}
		if c.Generalist {
			rank[i] += 2
		}
	}
	tied, _ := winners(Handoff{}, rank, 0)
	return Decision{Agent: ratings[tied[rng.IntN(len(tied))]].Agent, Reason: Fixed, Propensity: 1 / float64(len(tied))}
}

// thompsonRounds is how many rounds of draws one decision takes. The first
// decides; as all are alike, the share that its agent wins is the propensity
// given the draws, which keeps inverse-propensity estimates unbiased.
const thompsonRounds = 16

// sample draws a chance of success. A very weak belief has all its weight at 0
// and 1, where the usual draw is 0/0.
func (b Posterior) sample(rng *rand.Rand) float64 {
	if x := (distuv.Beta{Alpha: b.Alpha, Beta: b.Beta, Src: rng}).Rand(); !math.IsNaN(x) {
		return x
	}
	return distuv.Bernoulli{P: b.Mean(), Src: rng}.Rand()
}

// chooseBySampling is Thompson sampling in each context.
func chooseBySampling(p Params, e *Evidence, h Handoff, ratings []Rating, rng *rand.Rand) Decision {
	greedy := chooseByMean(p, e, h, ratings, rng)
	if !h.Explore {
		return greedy
	}
	draws := make([]float64, len(ratings))
	round := func() (int, Reason) {
		for i, r := range ratings {
			draws[i] = r.sample(rng) - r.Price
		}
		tied, reason := winners(h, draws, p.Delta)
		return tied[rng.IntN(len(tied))], reason
	}
	chosen, reason := round()
	best := slices.MaxFunc(ratings, func(a, b Rating) int { return cmp.Compare(a.Score, b.Score) })
	if ratings[chosen].Score < best.Score && ratings[chosen].Agent != greedy.Agent {
		reason = Explore
	}
	for i := range ratings {
		ratings[i].Score = draws[i]
	}
	wins := 1
	for range thompsonRounds - 1 {
		if other, _ := round(); other == chosen {
			wins++
		}
	}
	return Decision{Agent: ratings[chosen].Agent, Reason: reason, Propensity: float64(wins) / thompsonRounds}
}
