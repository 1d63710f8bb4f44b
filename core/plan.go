package core

import (
	"cmp"
	"math"
	"slices"
)

// A plan is an order of agents, each tried if all before it have failed. Its
// value is the chance that one succeeds, less the price of the attempts.
//
// The chance that a set of agents all fail does not depend on their order. It is
// estimated once for each set, so two orders of one set differ only in what they
// spend, and no dear agent goes first merely because that order is untried.

const (
	// discount is what an attempt's gain is worth beside that of the one before. A
	// judge may pass a wrong answer, and then the next attempt is never made, so a
	// weak agent does not go first just because it is cheap.
	discount = 0.9
	// leastPrice is the lowest price of a retry, in units of success, so that
	// hopeless ones end even if they are free or cost is ignored.
	leastPrice = 0.03
	// planOptimism is how many standard deviations a set of agents is given the benefit of.
	planOptimism = 1.0
	Knob         = 1.0
)

const (
	// lookahead is the most attempts that are planned at once.
	lookahead = 3
	// openers is how many candidates are planned with for their own promise. The
	// best one to follow each is planned with too.
	openers = 4
)

// agentSet holds positions among the candidates, each plus one, in descending order.
type agentSet [lookahead]int

func (s agentSet) has(i int) bool { return slices.Contains(s[:], i+1) }

func (s agentSet) with(i int) agentSet { return s.replace(0, i+1) }

func (s agentSet) without(i int) agentSet { return s.replace(i+1, 0) }

func (s agentSet) replace(old, fresh int) agentSet {
	s[slices.Index(s[:], old)] = fresh
	slices.SortFunc(s[:], func(a, b int) int { return b - a })
	return s
}

func (s agentSet) all(yield func(int) bool) {
	for _, member := range s {
		if member == 0 || !yield(member-1) {
			return
		}
	}
}

// attempt is a candidate that is tried after a set of others.
type attempt struct {
	agent int
	after agentSet
}

// jointFailure is the chance that a set of agents all fail.
type jointFailure struct {
	mean float64
	// variance is relative to the square of the mean.
	variance float64
	// doubt sums the reciprocal strengths of the beliefs behind the mean.
	doubt float64
	// least is the lowest plausible chance.
	least float64
}

type plan struct {
	order  [lookahead]int
	length int
	value  float64
}

// planner compares the plans for one handoff, none of whose candidates has failed.
type planner struct {
	evidence *Evidence
	handoff  Handoff
	// first rates the candidates for a first attempt, and next for the one at hand.
	first, next []Rating
	// bounds holds each candidate's highest plausible chance at the attempt at hand.
	bounds []float64
	// logOdds and failedLogOdds are those of first attempts, by the evidence alone.
	logOdds, failedLogOdds []float64
	shortlist              []int

	ratings  map[attempt]Rating
	failures map[agentSet]jointFailure
}

func newPlanner(e *Evidence, h Handoff, first []Rating) *planner {
	p := &planner{evidence: e, handoff: h, first: first, next: first, ratings: map[attempt]Rating{}, failures: map[agentSet]jointFailure{}}
	logOdds := e.firstLogOdds(h.Skill, h.Context)
	for _, c := range h.Candidates {
		p.logOdds = append(p.logOdds, logOdds(c.Agent))
	}
	for _, agent := range slices.Compact(slices.Sorted(slices.Values(h.Failed))) {
		p.failedLogOdds = append(p.failedLogOdds, logOdds(agent))
	}
	if len(h.Failed) == 0 {
		p.bounds = e.upperBounds(h, first)
	} else {
		p.next, p.bounds = make([]Rating, len(first)), make([]float64, len(first))
		for i := range first {
			p.next[i] = p.rateRetry(attempt{agent: i})
			p.bounds[i] = p.next[i].Posterior.Score(-planOptimism)
		}
	}
	p.shortlist = p.promising()
	return p
}

func (p *planner) rateRetry(a attempt) Rating {
	h := p.handoff
	failed, logOdds := append(make([]string, 0, 8), h.Failed...), append(make([]float64, 0, 8), p.failedLogOdds...)
	for i := range a.after.all {
		failed, logOdds = append(failed, h.Candidates[i].Agent), append(logOdds, p.logOdds[i])
	}
	c := h.Candidates[a.agent]
	return p.evidence.rateRetry(c, leafKey(Cell{c.Agent, h.Skill, h.Context}, failed), p.first[a.agent], p.logOdds[a.agent], logOdds)
}

func (p *planner) rating(a attempt) Rating {
	if a.after == (agentSet{}) {
		return p.next[a.agent]
	}
	r, ok := p.ratings[a]
	if !ok {
		r = p.rateRetry(a)
		p.ratings[a] = r
	}
	return r
}

// promising returns the candidates whose orders are compared, which keeps the
// work linear in the size of the pool.
func (p *planner) promising() []int {
	all, value := make([]int, len(p.next)), p.handoff.SuccessValue
	for i := range all {
		all[i] = i
	}
	if len(all) <= openers || p.handoff.Attempts == 1 {
		return all
	}
	alone := func(i int) float64 { return min(p.bounds[i], 1) - p.next[i].optimisticPrice(value) }
	// An opener is judged as if the best single agent came next.
	rest := max(alone(highest(all, alone)), 0)
	opening := func(i int) float64 { return alone(i) + max(1-p.bounds[i], 0)*rest }
	slices.SortStableFunc(all, func(a, b int) int { return cmp.Compare(opening(b), opening(a)) })
	list := slices.Clone(all[:openers])
	for _, opener := range all[:openers] {
		list = append(list, highest(all[openers:], func(i int) float64 {
			r := p.rating(attempt{i, agentSet{}.with(opener)})
			return r.Posterior.Score(-planOptimism) - r.optimisticPrice(value)
		}))
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func highest(among []int, value func(int) float64) int {
	return slices.MaxFunc(among, func(a, b int) int { return cmp.Compare(value(a), value(b)) })
}

// failure estimates a set's chance of failing from the order about which most is known.
func (p *planner) failure(set agentSet) jointFailure {
	if set == (agentSet{}) {
		return jointFailure{mean: 1, least: 1}
	}
	if known, ok := p.failures[set]; ok {
		return known
	}
	best := jointFailure{doubt: math.Inf(1)}
	for last := range set.all {
		others := set.without(last)
		before, r := p.failure(others), p.rating(attempt{last, others})
		if doubt := before.doubt + 1/r.strength(); doubt < best.doubt {
			fails := 1 - r.Mean()
			best = jointFailure{mean: before.mean * fails, variance: before.variance + r.Variance()/(fails*fails), doubt: doubt}
			best.least = best.mean * math.Exp(-planOptimism*math.Sqrt(best.variance))
			if others == (agentSet{}) {
				best.least = fails * math.Exp(-(p.bounds[last]-r.Mean())/fails)
			}
		}
	}
	p.failures[set] = best
	return best
}

// plans returns the best plan that starts with each candidate, at plausibly the
// best chances and costs or else at the expected ones.
func (p *planner) plans(optimistic bool, successValue float64) []plan {
	// extend returns the best plan that goes on from a start with one more agent.
	// The start has the chance reach of failing.
	var extend func(start plan, tried agentSet, agent int, reach float64) plan
	extend = func(start plan, tried agentSet, agent int, reach float64) plan {
		r, set := p.rating(attempt{agent, tried}), tried.with(agent)
		price, fails := r.price(successValue), p.failure(set).mean
		if optimistic {
			price, fails = r.optimisticPrice(successValue), p.failure(set).least
		}
		fails = min(fails, reach)
		gain := reach - fails - reach*price
		if start.length+len(p.handoff.Failed) > 0 && reach-fails < reach*leastPrice {
			gain = min(gain, 0)
		}
		start.value += gain * math.Pow(discount, float64(start.length))
		start.order[start.length] = agent
		start.length++
		best := start
		if start.length == min(p.handoff.Attempts, lookahead) || !slices.Contains(p.shortlist, agent) {
			return best
		}
		for _, next := range p.shortlist {
			if !set.has(next) {
				if longer := extend(start, set, next, fails); longer.value > best.value {
					best = longer
				}
			}
		}
		return best
	}
	all := make([]plan, len(p.next))
	for i := range all {
		all[i] = extend(plan{}, agentSet{}, i, 1)
	}
	return all
}

func (p *planner) steps(chosen plan) (steps []Step) {
	var tried agentSet
	for _, agent := range chosen.order[:chosen.length] {
		r := p.rating(attempt{agent, tried})
		steps, tried = append(steps, Step{r.Agent, r.Mean(), r.Cost}), tried.with(agent)
	}
	return steps
}
