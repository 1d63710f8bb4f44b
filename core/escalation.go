package core

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Step is one attempt of a plan.
type Step struct {
	Agent string
	// Chance is that of success, given that every earlier attempt has failed.
	Chance float64
	// Cost is what the attempt is expected to cost if it is made, or nil if nothing is known of it.
	Cost *float64
}

// escalate answers a handoff of a task that has, or may have, several attempts.
func (p Policy) escalate(e *Evidence, h Handoff, rng *rand.Rand) Decision {
	all := h.Candidates
	h.Candidates = slices.DeleteFunc(slices.Clone(all), func(c Candidate) bool { return slices.Contains(h.Failed, c.Agent) })
	var d Decision
	switch {
	case len(all) == 0:
		d = Decision{Reason: NobodyEligible, Propensity: 1}
	case h.Attempts < 1:
		d = Decision{Reason: OutOfAttempts, Propensity: 1}
	case len(h.Candidates) == 0:
		d = Decision{Reason: AllFailed, Propensity: 1}
	case p.rule.plans:
		first, prices := p.rate(e, h)
		d = choosePlan(newPlanner(e, h, first, prices), rng)
	default:
		d = p.decideOnce(e, h, rng)
	}
	d.Fallback = p.fallback(e, h, all, d.Agent)
	return d
}

// fallback returns the agent whose rejected answer is likeliest to be right
// after all: the best at first attempts, and the later of equals.
func (p Policy) fallback(e *Evidence, h Handoff, candidates []Candidate, next string) (best string) {
	believe, highest := p.rule.believe(p.params, e, h.Skill, h.Context), math.Inf(-1)
	for _, agent := range append(slices.Clip(h.Failed), next) {
		c := Candidate{Agent: agent, Prior: uniformPrior}
		if at := (Handoff{Candidates: candidates}).position(agent); at >= 0 {
			c = candidates[at]
		}
		if mean := believe(c).Mean(); agent != "" && mean >= highest {
			best, highest = agent, mean
		}
	}
	return best
}

// choosePlan takes the first agent of the plan that could plausibly be best, or stops.
func choosePlan(p *planner, rng *rand.Rand) Decision {
	h, ratings := p.handoff, p.next
	plans := p.plans(valuation{h.Explore, 1})
	for i := range ratings {
		ratings[i].Score = plans[i].value
	}
	tied, reason := winners(h, values(plans), 0)
	chosen := tied[rng.IntN(len(tied))]
	if len(h.Failed) > 0 && plans[chosen].value <= 0 {
		return Decision{Reason: NotWorthRetrying, Propensity: 1, Ratings: ratings}
	}
	d := Decision{Agent: ratings[chosen].Agent, Reason: reason, Propensity: 1 / float64(len(tied)), Ratings: ratings, Plan: p.steps(plans[chosen])}

	wins := func(plans []plan) bool {
		all, _ := winners(h, values(plans), 0)
		return slices.Contains(all, chosen) && (len(h.Failed) == 0 || plans[chosen].value > 0)
	}
	if h.Explore && !wins(p.plans(valuation{false, 1})) {
		d.Reason = Explore
	} else if len(ratings) == 1 {
		d.Reason = OnlyCandidate
	}
	if p.prices.dearest > 0 && !wins(p.plans(valuation{h.Explore, 0})) {
		d.ChangedBy = []Factor{Cost}
	}
	return d
}

func values(plans []plan) []float64 {
	all := make([]float64, len(plans))
	for i, p := range plans {
		all[i] = p.value
	}
	return all
}
