package core

import (
	"flag"
	"math"
	"math/rand/v2"
	"testing"
)

var priceSeeds = flag.Int("price-seeds", 8, "how many runs each simulated pool with costs gets")

// member is a simulated agent. It reports no figure that is negative.
type member struct{ rate, cost, tokens float64 }

const none = -1

// pool plays tasks among members, whose names are a, b and so on.
type pool struct {
	*Evidence
	handoff Handoff
	rng     *rand.Rand
}

func newPool(seed int, successValue float64) *pool {
	return &pool{NewEvidence(), Handoff{Skill: "code", Explore: true, SuccessValue: successValue}, seeded(seed)}
}

// shareOfFirst returns the share of the tasks that went to the first member. Costs scatter by about a third.
func (p *pool) shareOfFirst(t *testing.T, tasks int, members ...member) (share float64) {
	policy, h := mustPolicy(t, "adaptive"), p.handoff
	h.Candidates = among([]string{"a", "b", "c", "d"}[:len(members)]...).Candidates
	for range tasks {
		o := work(policy.Decide(p.Evidence, h, p.rng).Agent)
		m, size := members[h.position(o.Agent)], math.Exp(p.rng.NormFloat64()/3)
		if o.Score = draw(p.rng, m.rate); m.cost >= 0 {
			o.Cost = new(m.cost * size)
		}
		if m.tokens >= 0 {
			o.Tokens = new(m.tokens * size)
		}
		if p.Learn(o); o.Agent == "a" {
			share += 1 / float64(tasks)
		}
	}
	return share
}

func TestCostCountsWithoutASuccessValue(t *testing.T) {
	for name, c := range map[string]struct {
		members []member
		// worthIt says that the first member should get four fifths, and not a fifth at most.
		worthIt bool
	}{
		"an equal at 50 times the cost":      {[]member{{0.9, 0.05, none}, {0.9, 0.001, none}}, false},
		"an equal at 20 times":               {[]member{{0.9, 20, 900}, {0.9, 1, 900}}, false},
		"an equal at hard tasks":             {[]member{{0.6, 100, 900}, {0.6, 1, 900}}, false},
		"an equal of a free agent":           {[]member{{0.9, 0.01, 900}, {0.9, 0, 900}}, false},
		"an equal with 50 times the tokens":  {[]member{{0.9, none, 50_000}, {0.9, none, 1000}}, false},
		"the same, and only it has a price":  {[]member{{0.9, 0.05, 50_000}, {0.9, none, 1000}}, false},
		"the same, and only it has none":     {[]member{{0.9, none, 50_000}, {0.9, 0.001, 1000}}, false},
		"an equal beside a dearer one":       {[]member{{0.9, 50, 900}, {0.9, 1, 900}, {0.9, 150, 900}}, false},
		"an equal beside a poor free one":    {[]member{{0.9, 50, 900}, {0.9, 1, 900}, {0.3, 0, 900}}, false},
		"an equal beside one with no price":  {[]member{{0.9, 50, 900}, {0.9, 1, 900}, {0.9, none, 900}}, false},
		"an equal that reports nothing":      {[]member{{0.9, none, none}, {0.9, 1, 900}, {0.9, 50, 900}}, false},
		"20 points better at 50 times":       {[]member{{0.9, 0.05, 900}, {0.7, 0.001, 900}}, true},
		"20 points better at 5,000 times":    {[]member{{0.9, 5000, 900}, {0.7, 1, 900}}, true},
		"20 points better at hard tasks":     {[]member{{0.6, 50, 900}, {0.4, 1, 900}}, true},
		"20 points better than a free agent": {[]member{{0.95, 0.01, 900}, {0.75, 0, 900}}, true},
		"20 points better, with no price":    {[]member{{0.9, none, 926}, {0.7, 0.001, 926}}, true},
	} {
		var early, late float64
		for seed := range *priceSeeds {
			p := newPool(seed, 0)
			early += p.shareOfFirst(t, 300, c.members...) / float64(*priceSeeds)
			late += p.shareOfFirst(t, 500, c.members...) / float64(*priceSeeds)
		}
		if t.Logf("%s: %.3f of the first 300 tasks, and %.3f of the next 500", name, early, late); c.worthIt && late < 0.8 || !c.worthIt && late > 0.2 {
			t.Errorf("%s has %.2f of the work", name, late)
		}
	}
}

func TestTheBetterAgentComesBackWhenCostsChangeTheirUnitOrFall(t *testing.T) {
	tokensAsCost := []member{{0.9, 926, none}, {0.6, 300, none}}
	for name, c := range map[string]struct {
		before, after           []member
		valueBefore, valueAfter float64
		least                   float64
	}{
		"money follows tokens sent as cost":  {tokensAsCost, []member{{0.9, 0.002, none}, {0.6, 0.001, none}}, 0, 0.05, 0.8},
		"the same, after it was shut out":    {tokensAsCost, []member{{0.9, 0.002, none}, {0.6, 0.001, none}}, 1000, 0.05, 0.8},
		"tokens come apart from money":       {tokensAsCost, []member{{0.9, 2, 926}, {0.6, 1, 300}}, 1000, 50, 0.8},
		"only its rival gets a price":        {tokensAsCost, []member{{0.9, none, 926}, {0.6, 0.001, 300}}, 1000, 0.05, 0.8},
		"prices are added to tokens":         {[]member{{0.9, none, 926}, {0.6, none, 300}}, []member{{0.9, 0.002, 926}, {0.6, 0.001, 300}}, 0, 0.05, 0.8},
		"its price is cut while it sits out": {[]member{{0.9, 0.05, 900}, {0.6, 0.001, 900}}, []member{{0.9, 0.005, 900}, {0.6, 0.001, 900}}, 0.05, 0.05, 0.4},
	} {
		var share float64
		for seed := range *priceSeeds {
			p := newPool(seed, c.valueBefore)
			p.shareOfFirst(t, 600, c.before...)
			p.handoff.SuccessValue = c.valueAfter
			share += p.shareOfFirst(t, 500, c.after...) / float64(*priceSeeds)
		}
		if t.Logf("%s: %.3f", name, share); share < c.least {
			t.Errorf("%s: the better agent has %.2f of the next 500 tasks", name, share)
		}
	}
}

func TestUsageThatComesLateIsLearnedAsIfItHadComeInTime(t *testing.T) {
	for _, failed := range [][]string{nil, {"b"}} {
		e, h := NewEvidence(), among("a", "b")
		for range 150 {
			o := work("a")
			o.Failed = failed
			e.Learn(o)
			o.Cost = new(3.0)
			e.LearnUsage(o, Usage{})
			o.Cost, o.Tokens = new(1.0), new(700.0)
			e.LearnUsage(o, Usage{Cost: new(3.0)})
		}
		if got := decide(t, e, h).Ratings[0]; math.Abs(*got.Cost-4) > 0.02 || *got.Tokens != 700 {
			t.Errorf("after %v failed, a task costs %v and takes %v tokens", failed, *got.Cost, *got.Tokens)
		}
	}
}
