package core

import (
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
	spreadOver(e, costing("dear", 1), 300, 0.9)
	spreadOver(e, costing("cheap", 0.01), 300, 0.7)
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
