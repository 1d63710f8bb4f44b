package core

import (
	"math"
	"math/rand/v2"
	"testing"
)

// reported teaches 200 outcomes, and returns the changes and how many outcomes the first took.
func reported(e *Evidence, rng *rand.Rand, rate float64) (changes []Change, after int) {
	for range 200 {
		if len(changes) == 0 {
			after++
		}
		changes = append(changes, e.Learn(Outcome{Cell: work("a").Cell, Score: draw(rng, rate)})...)
	}
	return changes, after
}

func TestAChangeIsReportedOnceWithItsAge(t *testing.T) {
	for _, c := range []struct {
		name          string
		before, after float64
		history       int
		within        float64 // outcomes, on average
	}{
		{"a break after 2,000 good tasks", 0.9, 0.2, 2000, 10},
		{"a break after 50", 0.9, 0.1, 50, 10},
		{"a smaller drop", 0.9, 0.55, 500, 30},
		{"a rise", 0.2, 0.9, 500, 12},
	} {
		t.Run(c.name, func(t *testing.T) {
			const seeds = 25
			var once, delay, misdated, off float64
			for seed := range seeds {
				e := NewEvidence()
				spreadOver(e, work("a"), c.history, c.before)
				changes, after := reported(e, seeded(seed), c.after)
				if len(changes) == 0 || changes[0].Cell != work("a").Cell || changes[0].Rose != (c.after > c.before) {
					t.Fatalf("seed %d reports %+v", seed, changes)
				}
				if len(changes) == 1 {
					once++
				}
				delay, misdated = delay+float64(after), misdated+math.Abs(float64(changes[0].Outcomes-after))
				off += math.Abs(believed(t, e, work("a")).Mean() - c.after)
			}
			if off/seeds > 0.05 {
				t.Errorf("the last belief is off by %.2f on average", off/seeds)
			}
			t.Logf("reported once in %v of %d runs, after %.1f outcomes, misdated by %.1f", once, seeds, delay/seeds, misdated/seeds)
			if once < 0.8*seeds || delay/seeds > c.within || misdated > 0.3*delay {
				t.Fail()
			}
		})
	}
}

func TestFalseAlarmsAreRare(t *testing.T) {
	const outcomes = 10000
	alarms := 0
	for seed, rate := range []float64{0.05, 0.3, 0.5, 0.8, 0.97} {
		e, rng := NewEvidence(), seeded(seed)
		for range outcomes {
			alarms += min(len(e.Learn(Outcome{Cell: Cell{"a", "code", place(rng.IntN(4))}, Score: draw(rng, rate)})), 1)
		}
	}
	t.Logf("%d alarms in %d outcomes", alarms, 5*outcomes)
	// Each of six detectors errs at most at the rate hazard / alarmOdds.
	if alarms > 5*outcomes*6/50000 {
		t.Error("want at most 6 in 50,000")
	}
}

// trusted returns evidence of an agent that does well in 12 places.
func trusted(in func(string, int) Outcome) *Evidence {
	e := NewEvidence()
	for i := range 120 {
		spreadOver(e, in("a", i%12), 10, 0.9)
	}
	return e
}

func TestOneFailureInEachOfManyCellsCondemnsTheRest(t *testing.T) {
	for level, in := range places {
		e := trusted(in)
		var changes []Change
		for at := range 9 {
			changes = append(changes, e.Learn(in("a", at))...)
		}
		if got := believed(t, e, in("a", 10)); len(changes) < 5 || got.Mean() > 0.4 {
			t.Errorf("%s: an untouched cell has %+v after %v", level, got, changes)
		}
		for _, change := range changes {
			if change.Rose || change.Outcomes != 1 || change.Cell == in("a", 10).Cell {
				t.Errorf("%s: reported %+v", level, change)
			}
		}
	}
}

func TestFailuresInOneCellSpareTheRest(t *testing.T) {
	for level, in := range places {
		e := trusted(in)
		var changes []Change
		for i := range 15 * 12 {
			changes = append(changes, e.Learn(Outcome{Cell: in("a", i%12).Cell, Score: float64(min(i%12, 1))})...)
		}
		broken, other := believed(t, e, in("a", 0)), believed(t, e, in("a", 1))
		if len(changes) != 1 || changes[0].Cell != in("a", 0).Cell || broken.Mean() > 0.3 || other.Mean() < 0.85 {
			t.Errorf("%s: %+v and %+v after %v", level, broken, other, changes)
		}
	}
}

func TestABrokenFavouriteIsProbedAtGrowingIntervals(t *testing.T) {
	e := NewEvidence()
	spreadOver(e, work("spare"), 100, 0.6)
	spreadOver(e, work("favourite"), 500, 0.9)
	spreadOver(e, work("favourite"), 10, 0)
	var probes [2]int
	for step := range 1000 {
		d := decide(t, e, among("favourite", "spare"))
		o := work(d.Agent)
		if d.Agent == "favourite" {
			probes[step/500]++
		} else if step%5 < 3 {
			o.Score = 1
		}
		e.Learn(o)
	}
	if probes[0] > 15 || probes[1] == 0 || probes[1] >= probes[0] {
		t.Errorf("probes in the first and second 500 tasks: %v", probes)
	}
}
