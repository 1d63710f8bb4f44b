package core

import (
	"math"
	"slices"
	"testing"
)

func costing(agent string, cost float64) Outcome {
	o := work(agent)
	o.Cost = &cost
	return o
}

func TestCostIsDeclaredAndThenLearned(t *testing.T) {
	e, h := NewEvidence(), among("a")
	expect := func(when string, want float64) {
		t.Helper()
		if got := decide(t, e, h).Ratings[0].Cost; got == nil || *got < 0.95*want || *got > 1.05*want {
			t.Errorf("%s: got %v, want %v", when, got, want)
		}
	}
	h.Candidates[0].Cost = new(9.0)
	e.Learn(work("a"))
	expect("before any report", 9)
	e.Learn(costing("a", 1))
	e.Learn(costing("a", 3))
	expect("after two", 2)
	h.Skill = "prose"
	expect("in another skill", 2)
	e.Learn(Outcome{Cell: Cell{Agent: "a", Skill: "prose"}, Cost: new(50.0)})
	expect("once that skill has a report", 50)
	h.Skill = "code"
	spreadOver(e, costing("a", 2), 5000, 0.5)
	spreadOver(e, costing("a", 1), 400, 0.5)
	expect("after a cut in price", 1)
}

func TestSuccessValueTradesQualityForCost(t *testing.T) {
	// The dear agent is 0.2 better for 0.99 more, which pays from a value of about 5.
	e := NewEvidence()
	for range 30 {
		spreadOver(e, costing("dear", 1), 10, 0.9)
		spreadOver(e, costing("cheap", 0.01), 10, 0.7)
	}
	for value, want := range map[float64]string{0: "dear", 1: "cheap", 3: "cheap", 8: "dear"} {
		h := among("dear", "cheap")
		h.SuccessValue = value
		got := decide(t, e, h)
		if got.Agent != want || got.Reason != BestScore || slices.Contains(got.ChangedBy, Cost) != (want == "cheap") {
			t.Errorf("at %v: got %+v", value, got)
		}
	}
}

func TestAnAgentOfUnknownCostIsTried(t *testing.T) {
	e, h := NewEvidence(), among("known", "unknown")
	spreadOver(e, costing("known", 0.1), 300, 0.9)
	h.SuccessValue = 1
	if got := decide(t, e, h).Agent; got != "unknown" {
		t.Errorf("at first %s is chosen", got)
	}
	spreadOver(e, costing("unknown", 2), 1, 1)
	if got := decide(t, e, h).Agent; got != "known" {
		t.Errorf("once it has proved dear, %s is chosen", got)
	}
}

// shareOfBest plays tasks between the best agent, whose reports cost gives, and
// a weaker one that costs 0.01. It returns the share that went to the best.
func shareOfBest(t *testing.T, e *Evidence, h Handoff, tasks int, cost func() float64) (share float64) {
	rng, p := seeded(1), mustPolicy(t, "adaptive")
	h.SuccessValue = 0.5
	for range tasks {
		o := costing("weaker", 0.01)
		o.Score = draw(rng, 0.6)
		if p.Decide(e, h, rng).Agent == "best" {
			o, share = costing("best", cost()), share+1/float64(tasks)
			o.Score, o.Revision = draw(rng, 0.9), h.Candidates[0].Revision
		}
		e.Learn(o)
	}
	return share
}

func steadily(cost float64) func() float64 { return func() float64 { return cost } }

func TestWrongReportsOfCostDoNotBenchTheBestAgent(t *testing.T) {
	for name, c := range map[string]struct {
		before, wrong int
		least         float64
	}{
		"one among many":    {1000, 1, 0.98},
		"one among few":     {6, 1, 0.9},
		"the very first":    {0, 1, 0.85},
		"a burst of five":   {1000, 5, 0.9},
		"a burst of twenty": {1000, 20, 0.9},
	} {
		e, h := NewEvidence(), among("best", "weaker")
		shareOfBest(t, e, h, c.before, steadily(0.01))
		spreadOver(e, costing("best", 50), c.wrong, 1)
		if got := shareOfBest(t, e, h, 1000, steadily(0.01)); got < c.least {
			t.Errorf("%s: the best agent has %.3f of the tasks", name, got)
		}
	}
}

func TestALastingPriceIsFollowedUntilTheAgentIsDeclaredAnew(t *testing.T) {
	for name, declare := range map[string]func(*Evidence, *Candidate){
		"a new cost":     func(e *Evidence, c *Candidate) { c.Cost = new(0.01); e.ForgetCost(c.Agent) },
		"a new revision": func(_ *Evidence, c *Candidate) { c.Revision = "v3" },
		"a rollback":     func(_ *Evidence, c *Candidate) { c.Revision = "v1" },
	} {
		e, h := NewEvidence(), among("best", "weaker")
		for _, h.Candidates[0].Revision = range []string{"v1", "v2"} {
			shareOfBest(t, e, h, 500, steadily(0.01))
		}
		if got := 4000 * shareOfBest(t, e, h, 4000, steadily(50)); got > 10 {
			t.Errorf("at the high price it had %.0f tasks", got)
		}
		declare(e, &h.Candidates[0])
		if got := shareOfBest(t, e, h, 200, steadily(0.01)); got < 0.9 {
			t.Errorf("after %s it has %.2f of the tasks", name, got)
		}
	}
}

func TestTheMeanOfHeavyTailedCostsIsFair(t *testing.T) {
	rng := seeded(1)
	for name, cost := range map[string]func() float64{
		"log-normal":             func() float64 { return math.Exp(1.5 * rng.NormFloat64()) },
		"Pareto":                 func() float64 { return math.Pow(1-rng.Float64(), -1/1.8) },
		"one in fifty is 500":    func() float64 { return 1 + 499*draw(rng, 0.02) },
		"one in a hundred is 50": func() float64 { return 1 + 49*draw(rng, 0.01) },
		"most are free":          func() float64 { return draw(rng, 0.05) },
	} {
		var (
			m                 meanCost
			reported, learned float64
		)
		for range 200_000 {
			c := cost()
			m.add(c)
			reported, learned = reported+c, learned+m.Mean
		}
		t.Logf("%s: %.3f", name, learned/reported)
		if ratio := learned / reported; ratio < 0.93 || ratio > 1.02 {
			t.Errorf("%s: the estimate is %.3f of the mean", name, ratio)
		}
	}
}
