package core

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func TestAdaptiveLosesLessThanThompson(t *testing.T) {
	twelve := func(rate float64) []float64 { return slices.Repeat([]float64{rate}, 12) }
	vary := func(w world, change func(*world)) world { change(&w); return w }
	alike := steady(600, twelve(0.8), twelve(0.6), twelve(0.5))
	flip := steady(400, []float64{0.9, 0.25}, []float64{0.25, 0.9}, []float64{0.55, 0.55})
	for _, c := range []struct {
		name  string
		world world
		most  float64 // of Thompson's regret
	}{
		{"twelve contexts that do not matter", alike, 0.5},
		{"twelve skills that do not matter", vary(alike, func(w *world) { w.bySkill = true }), 0.5},
		{"specialists by context", flip, 1.3},
		{"specialists by skill", vary(flip, func(w *world) { w.bySkill = true }), 1.3},
		{"a favourite breaks after 2,000 tasks", drifting(1, 3000, between(0, 2000, 0.9, 0.2)), 0.25},
		{"a favourite breaks in twelve contexts", drifting(12, 1500, between(0, 1000, 0.9, 0.2)), 0.5},
		{"a favourite recovers", drifting(1, 1000, between(200, 300, 0.1, 0.9)), 0.8},
		{"a favourite recovers in twelve contexts", drifting(12, 1500, between(500, 700, 0.1, 0.9)), 0.6},
		{"the worst agent holds every task", vary(alike, func(w *world) { w.from = "2" }), 0.5},
		{"outcomes come 50 tasks late", vary(alike, func(w *world) { w.delay = 50 }), 0.6},
		{"one outcome in ten comes", vary(alike, func(w *world) { w.steps, w.unreported = 2000, 0.9 }), 0.8},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			got, thompson := c.world.regret(t, "adaptive"), c.world.regret(t, "thompson")
			t.Logf("regret %.3f, Thompson's %.3f", got, thompson)
			if got > c.most*thompson {
				t.Errorf("want at most %v of Thompson's regret", c.most)
			}
		})
	}
}

func TestAnAgentThatWasNeverGoodIsFoundWhenItImproves(t *testing.T) {
	// Never finding it would lose 0.3 on nine tasks in ten.
	for _, places := range []int{1, 12} {
		if got := drifting(places, 3000, between(0, 400, 0.2, 0.9)).regret(t, "adaptive"); got > 0.15 {
			t.Errorf("%d contexts: regret %.3f", places, got)
		}
	}
}

func TestAdaptiveReasons(t *testing.T) {
	e := NewEvidence()
	for range 20 {
		spreadOver(e, work("proven"), 20, 0.7)
		spreadOver(e, work("weak"), 20, 0.4)
		spreadOver(e, work("steady"), 100, 0.8)
		spreadOver(e, work("close"), 100, 0.82)
	}
	spreadOver(e, work("thin"), 5, 0.6)
	for _, c := range []struct {
		name, candidates, from string
		cautious               bool
		want                   string
		reason                 Reason
	}{
		{"the best agent wins on its merits", "proven weak", "", false, "proven", BestScore},
		{"a thin record is explored", "proven thin", "", false, "thin", Explore},
		{"a newcomer is explored", "weak proven new", "", false, "new", Explore},
		{"exploration goes past the margin", "proven thin", "proven", false, "thin", Explore},
		{"a holder is explored too", "close new", "new", false, "new", Explore},
		{"a peer clears the margin", "proven weak", "weak", false, "proven", BestScore},
		{"a peer known to be barely better does not", "steady close", "steady", false, "steady", WithinMargin},
		{"a task that matters is not explored", "proven thin new", "", true, "proven", BestScore},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := among(strings.Fields(c.candidates)...)
			h.From, h.Explore = c.from, !c.cautious
			if got := decide(t, e, h); got.Agent != c.want || got.Reason != c.reason || got.Propensity != 1 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestWithoutExplorationTheScoreIsThePapers(t *testing.T) {
	e := NewEvidence()
	spreadOver(e, work("a"), 30, 0.7)
	h := among("a", "b")
	optimistic := decide(t, e, h)
	h.Explore = false
	for i, r := range decide(t, e, h).Ratings {
		if r.Belief != optimistic.Ratings[i].Belief || !near(r.Score, r.Mean()-0.5*r.StdDev()) {
			t.Errorf("got %+v beside %+v", r, optimistic.Ratings[i])
		}
	}
}

func TestPropensityIsTheShareOfChoices(t *testing.T) {
	e, rng := NewEvidence(), seeded(1)
	spreadOver(e, work("weak"), 50, 0.2)
	won := map[string]float64{}
	for range 2000 {
		d := mustPolicy(t, "adaptive").Decide(e, among("weak", "w", "x", "y", "z"), rng)
		won[d.Agent] += 1 / d.Propensity / 2000
	}
	for _, agent := range []string{"w", "x", "y", "z"} {
		if math.Abs(won[agent]-1) > 0.15 {
			t.Errorf("the inverse propensities of %s average %.2f, not 1", agent, won[agent])
		}
	}
}

func TestABurstDoesNotAllGoToAnUnprovenAgent(t *testing.T) {
	for _, c := range []struct {
		name              string
		confidence        float64
		lucky, veteranDid int
		context           Context
	}{
		{"a newcomer", 0.5, 0, 200, Context{}},
		{"a newcomer that boasts", 1, 0, 200, Context{}},
		{"a newcomer with two successes", 0.5, 2, 200, Context{}},
		{"in a context that is new to both", 0.5, 0, 200, place(1)},
		{"with no outcomes at all", 0.9, 0, 0, Context{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			e, h := NewEvidence(), among("new", "veteran")
			spreadOver(e, work("veteran"), c.veteranDid, 0.8)
			spreadOver(e, work("new"), c.lucky, 1)
			h.Context, h.Candidates[0].Prior.Confidence = c.context, c.confidence
			for range 200 {
				h.Candidates[h.position(decide(t, e, h).Agent)].Open++
			}
			most := 180
			if c.veteranDid > 0 && c.context == (Context{}) {
				most = 100
			}
			got := h.Candidates[0].Open
			t.Logf("the newcomer got %d of 200", got)
			if got == 0 || got > most {
				t.Errorf("want 1 to %d", most)
			}
		})
	}
}

func BenchmarkDecide(b *testing.B) {
	for _, size := range []struct {
		name             string
		agents, contexts int
	}{{"4 candidates, 48 cells", 4, 12}, {"4 candidates, 100000 cells", 4, 25000}, {"1000 candidates", 1000, 12}} {
		e, h := crowded(size.agents, size.contexts)
		for _, name := range []string{"adaptive", "bucket-mean"} {
			b.Run(size.name+"/"+name, func(b *testing.B) {
				p, rng := mustPolicy(b, name), seeded(1)
				for b.Loop() {
					p.Decide(e, h, rng)
				}
			})
		}
	}
}
