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
	// leastChance is the lowest at which a retry is made, so that hopeless ones
	// end even if they are free.
	leastChance = 0.02
	// planOptimism is how many standard deviations a set of agents is given the benefit of.
	planOptimism = 1.0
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
	agents agentSet
	// fails is the chance that none of them succeeds.
	fails float64
	value float64
}

// planner compares the plans for one handoff, none of whose candidates has failed.
type planner struct {
	evidence *Evidence
	handoff  Handoff
	// first rates the candidates for a first attempt, and next for the one at hand.
	first, next []Rating
	prices      priceList
	// bounds holds each candidate's highest plausible chance at the attempt at hand.
	bounds []float64
	// logOdds and failedLogOdds are those of first attempts, by the evidence alone.
	logOdds, failedLogOdds []float64
	shortlist              []int

	ratings  map[attempt]Rating
	failures map[agentSet]jointFailure
}

func newPlanner(e *Evidence, h Handoff, first []Rating, prices priceList) *planner {
	p := &planner{evidence: e, handoff: h, first: first, next: first, prices: prices, ratings: map[attempt]Rating{}, failures: map[agentSet]jointFailure{}}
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
	r := p.evidence.rateRetry(c, leafKey(Cell{c.Agent, h.Skill, h.Context}, failed), p.first[a.agent], p.logOdds[a.agent], logOdds)
	p.prices.price(&r)
	return r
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
	all := make([]int, len(p.next))
	for i := range all {
		all[i] = i
	}
	if len(all) <= openers || p.handoff.Attempts == 1 {
		return all
	}
	alone := func(i int) float64 { return min(p.bounds[i], 1) - p.next[i].leastPrice }
	// An opener is judged as if the best single agent came next.
	rest := max(alone(highest(all, alone)), 0)
	opening := func(i int) float64 { return alone(i) + max(1-p.bounds[i], 0)*rest }
	slices.SortStableFunc(all, func(a, b int) int { return cmp.Compare(opening(b), opening(a)) })
	list := slices.Clone(all[:openers])
	for _, opener := range all[:openers] {
		list = append(list, highest(all[openers:], func(i int) float64 {
			r := p.rating(attempt{i, agentSet{}.with(opener)})
			return r.Posterior.Score(-planOptimism) - r.leastPrice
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
		}
	}
	best.least = best.mean * math.Exp(-planOptimism*math.Sqrt(best.variance))
	if only := set[0] - 1; set[1] == 0 {
		// A lone agent is explored as it is without attempts, probation included.
		best.least = max(1-p.bounds[only], 0)
	}
	p.failures[set] = best
	return best
}

// valuation says how plans are valued.
type valuation struct {
	// optimistic takes the best plausible chances and costs, in place of the expected ones.
	optimistic bool
	// costWeight is 1, or 0 to see what would be chosen if cost did not count.
	costWeight float64
}

// plans returns the best plan that starts with each candidate.
func (p *planner) plans(v valuation) []plan {
	all := make([]plan, len(p.next))
	for i := range all {
		all[i] = p.complete(p.extend(plan{fails: 1}, i, v), v)
	}
	return all
}

// complete returns the best plan that starts as this one does.
func (p *planner) complete(start plan, v valuation) plan {
	best := start
	if start.length == min(p.handoff.Attempts, lookahead) || !slices.Contains(p.shortlist, start.order[0]) {
		return best
	}
	for _, next := range p.shortlist {
		if start.agents.has(next) {
			continue
		}
		if longer := p.complete(p.extend(start, next, v), v); longer.value > best.value {
			best = longer
		}
	}
	return best
}

// extend returns a plan with one more agent at its end.
func (p *planner) extend(start plan, agent int, v valuation) plan {
	r, longer := p.rating(attempt{agent, start.agents}), start
	longer.order[start.length], longer.length, longer.agents = agent, start.length+1, start.agents.with(agent)
	failure := p.failure(longer.agents)
	price, fails := r.Price, failure.mean
	if v.optimistic {
		price, fails = r.leastPrice, failure.least
	}
	longer.fails = min(fails, start.fails)
	gain := start.fails - longer.fails - start.fails*price*v.costWeight
	if isRetry := start.length+len(p.handoff.Failed) > 0; isRetry && r.Mean() < leastChance {
		gain = min(gain, 0)
	}
	longer.value += gain * math.Pow(discount, float64(start.length))
	return longer
}

func (p *planner) steps(chosen plan) (steps []Step) {
	var tried agentSet
	for _, agent := range chosen.order[:chosen.length] {
		r := p.rating(attempt{agent, tried})
		steps, tried = append(steps, Step{r.Agent, r.Mean(), r.Cost}), tried.with(agent)
	}
	return steps
}
