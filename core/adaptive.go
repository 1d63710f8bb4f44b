package core

import (
	"math"
	"math/rand/v2"
	"slices"
)

// optimism is how many standard deviations an agent is given the benefit of.
const optimism = 1.7

// believeAdaptively adds to the prior a cell's own recent outcomes and those
// that it borrows through the hierarchy.
func believeAdaptively(_ Params, e *Evidence, skill string, z Context) func(Candidate) Posterior {
	task := e.taskEffectOf(skill, z)
	return func(c Candidate) Posterior {
		var (
			evidence, setAside counts
			narrowest          *ability
			agent              *agentEvidence
		)
		name := Cell{c.Agent, skill, z}
		if cell := e.cells[name]; cell != nil {
			evidence, setAside, narrowest, agent = cell.evidence(), cell.Superseded, &cell.ability, cell.skill.agent
		} else {
			var implied normal
			narrowest, implied = e.nearest(name)
			if agent = e.agents[c.Agent]; agent == nil {
				return c.Prior.beta().add(borrow(implied.plus(task), 0))
			}
			evidence = borrow(implied.plus(task), agent.Newest.total())
		}
		switch agent.status(c.Revision) {
		case unseen:
			return c.Prior.beta().add(evidence.atMost(maxBorrowed))
		case superseded:
			return c.Prior.beta().add(evidence.atMost(maxBorrowed).plus(setAside))
		case newest:
		}
		b := c.Prior.beta().add(evidence)
		for a := narrowest; a != nil; a = a.above {
			if a.Regression != nil {
				b = a.withRecovery(b)
			}
		}
		return b
	}
}

// chooseUpperBound takes the agent that could plausibly be best. The holder keeps
// the task unless a peer could also plausibly clear the margin.
func chooseUpperBound(p Params, e *Evidence, h Handoff, ratings []Rating, rng *rand.Rand) Decision {
	if !h.Explore {
		return chooseCautiously(p, e, h, ratings, rng)
	}
	bounds, holder := e.upperBounds(h, ratings), h.position(h.From)
	scores := func(costWeight, delta float64) []float64 {
		all := make([]float64, len(ratings))
		for i, r := range ratings {
			all[i] = bounds[i] - costWeight*r.leastPrice
			if i == holder && delta > 0 {
				all[i] = max(all[i], r.Mean()-costWeight*r.Price+delta)
			}
		}
		return all
	}
	actual, expected := scores(1, p.Delta), make([]float64, len(ratings))
	for i, r := range ratings {
		ratings[i].Score, expected[i] = actual[i], r.Mean()-r.Price
	}
	tied, reason := winners(h, actual, 0)
	chosen := tied[rng.IntN(len(tied))]
	d := Decision{Agent: ratings[chosen].Agent, Reason: reason, Propensity: 1 / float64(len(tied))}

	wins := func(scores []float64, delta float64) bool {
		all, _ := winners(h, scores, delta)
		return slices.Contains(all, chosen)
	}
	if chosen == holder && !wins(scores(1, 0), 0) {
		d.Reason, d.ChangedBy = WithinMargin, []Factor{Margin}
	} else if !wins(expected, p.Delta) {
		d.Reason = Explore
	}
	if !wins(scores(0, p.Delta), 0) {
		d.ChangedBy = append(d.ChangedBy, Cost)
	}
	return d
}

// upperBounds returns the highest plausible chance of success of each candidate.
func (e *Evidence) upperBounds(h Handoff, ratings []Rating) []float64 {
	var open, closed int
	for i, r := range ratings {
		open, closed = open+h.Candidates[i].Open, closed+r.Observations
	}
	bounds := make([]float64, len(ratings))
	for i, c := range h.Candidates {
		// An agent loses optimism as its open decisions outgrow its evidence. Where
		// its peers have a backlog too, outcomes are rare, and that is allowed for.
		backlog := 1 + float64(open-c.Open)/float64(closed-ratings[i].Observations+2)
		bound := func(b Posterior) float64 {
			return b.Score(math.Log1p(float64(c.Open)/backlog/b.strength()) - optimism)
		}
		bounds[i] = bound(ratings[i].Posterior)
		if own, onProbation := e.probation(c, h.Skill, h.Context); onProbation {
			bounds[i] = max(bounds[i], bound(c.Prior.beta().add(own)))
		}
	}
	return bounds
}
