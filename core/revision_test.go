package core

import (
	"math"
	"testing"
)

func revised(revision string) Outcome {
	o := work("a")
	o.Revision = revision
	return o
}

func veteran(rate float64) *Evidence {
	e := NewEvidence()
	spreadOver(e, work("peer"), 300, 0.7)
	spreadOver(e, revised("v1"), 300, rate)
	return e
}

func TestANewRevisionWeakensEvidenceWithoutErasingIt(t *testing.T) {
	for _, rate := range []float64{0, 0.2, 0.9, 1} {
		e := veteran(rate)
		check := func(when string, observations int) {
			got := believed(t, e, revised("v2"))
			if got.strength() > 16 || math.Abs(got.Mean()-rate) > 0.2 || got.Observations != observations {
				t.Errorf("at the rate %v, %s: %+v", rate, when, got)
			}
		}
		check("before its first outcome", 300)
		spreadOver(e, revised("v2"), 1, rate)
		check("after it", 301)
		spreadOver(e, revised("v1"), 60, rate)
		check("after late outcomes of the old one", 361)
		spreadOver(e, revised("v1"), 300, rate)
		check("after a flood of them", 661)
	}
}

func TestANewRevisionKeepsTheAgentsProfile(t *testing.T) {
	e := NewEvidence()
	in := func(at int, revision string) Outcome {
		return Outcome{Cell: Cell{"a", "code", place(at)}, Revision: revision}
	}
	for range 10 {
		spreadOver(e, in(0, "v1"), 10, 0.9)
		spreadOver(e, in(1, "v1"), 10, 0.2)
	}
	spreadOver(e, in(2, "v2"), 2, 0.5)
	if good, bad := believed(t, e, in(0, "v2")), believed(t, e, in(1, "v2")); good.Mean() < 0.7 || bad.Mean() > 0.4 || good.strength() > 20 {
		t.Errorf("got %+v and %+v", good, bad)
	}
}

func TestARollingDeployWeakensOnce(t *testing.T) {
	rolling, direct := veteran(0.8), veteran(0.8)
	for range 20 {
		spreadOver(rolling, revised("v2"), 5, 0.8)
		spreadOver(rolling, revised("v1"), 5, 0.8)
	}
	spreadOver(direct, revised("v2"), 100, 0.8)
	if got, want := believed(t, rolling, revised("v2")), believed(t, direct, revised("v2")); math.Abs(got.Alpha-want.Alpha)+math.Abs(got.Beta-want.Beta) > 0.1 {
		t.Errorf("got %+v, and %+v without the alternation", got, want)
	}
	if got := believed(t, rolling, revised("v1")); got.strength() < 100 {
		t.Errorf("the old revision has %+v", got)
	}
}

func TestARepairOrARollbackWinsTheWorkBack(t *testing.T) {
	for _, revision := range []string{"v3", "v1"} {
		e, h, won := veteran(0.9), among("a", "peer"), 0
		spreadOver(e, revised("v2"), 300, 0)
		h.Candidates[0].Revision = revision
		for range 200 {
			if decide(t, e, h).Agent == "a" {
				o := revised(revision)
				if won++; won%10 != 0 {
					o.Score = 1
				}
				e.Learn(o)
			} else {
				spreadOver(e, work("peer"), 10, 0.7)
			}
		}
		if got := believed(t, e, revised(revision)); won < 190 || math.Abs(got.Mean()-0.9) > 0.07 {
			t.Errorf("%s won %d of 200 and has %+v", revision, won, got)
		}
	}
}

func TestARevisionThatIsNoBetterCostsFewTasks(t *testing.T) {
	e, h, won := veteran(0.1), among("a", "peer"), 0
	h.Candidates[0].Revision = "v2"
	for ; won < 20 && decide(t, e, h).Agent == "a"; won++ {
		e.Learn(revised("v2"))
	}
	if won == 0 || won > 3 {
		t.Errorf("it was given %d tasks", won)
	}
}

func TestAnOutcomeWithoutARevisionBelongsToTheNewest(t *testing.T) {
	named, unnamed := veteran(0.8), veteran(0.8)
	spreadOver(named, revised("v1"), 10, 0.5)
	spreadOver(unnamed, revised(""), 10, 0.5)
	if got, want := believed(t, unnamed, revised("")), believed(t, named, revised("v1")); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLateOutcomesNeverCountForTheCurrentRevision(t *testing.T) {
	// The evidence has met v1, but not v0.
	for _, late := range []string{"v0", "v1", ""} {
		e := veteran(0.2)
		spreadOver(e, revised("v2"), 50, 0.9)
		want := believed(t, e, revised("v2"))
		o := costing("a", 7)
		o.Revision, o.CurrentRevision = late, "v2"
		spreadOver(e, o, 3*rollback, 0)
		h := among("a")
		h.Candidates[0].Revision = "v2"
		if got := decide(t, e, h).Ratings[0]; got.Posterior != want.Posterior || got.Cost != nil {
			t.Errorf("after outcomes of %q: got %+v, want %+v", late, got, want)
		}
	}
}

func TestLateOutcomesDoNotCountForARevisionThatIsBack(t *testing.T) {
	e := veteran(0.9)
	spreadOver(e, revised("v2"), 50, 0.5)
	want, o := believed(t, e, revised("v1")), revised("v0")
	o.CurrentRevision = "v1"
	spreadOver(e, o, 50, 0)
	if got := believed(t, e, revised("v1")); got.Posterior != want.Posterior {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
