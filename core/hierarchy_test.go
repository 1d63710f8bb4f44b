package core

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestALoneCellIsThePriorPlusItsOutcomes(t *testing.T) {
	e := NewEvidence()
	if got := believed(t, e, work("a")); got != (Belief{Posterior{1, 1}, 0}) {
		t.Errorf("before any outcome: %+v", got)
	}
	spreadOver(e, work("a"), 10, 0.7)
	// Ten outcomes have faded by about one part in a hundred.
	if got := believed(t, e, work("a")); math.Abs(got.Alpha-8) > 0.1 || math.Abs(got.Beta-4) > 0.1 || got.Observations != 10 {
		t.Errorf("after 7 of 10: %+v", got)
	}
}

// places names the two levels at which work can differ.
var places = map[string]func(agent string, at int) Outcome{
	"contexts": func(agent string, at int) Outcome { return Outcome{Cell: Cell{agent, "code", place(at)}} },
	"skills":   func(agent string, at int) Outcome { return Outcome{Cell: Cell{Agent: agent, Skill: fmt.Sprint(at)}} },
}

func TestBorrowingFollowsTheData(t *testing.T) {
	for level, in := range places {
		// Agent a is seen in places 0 to 9, and its peers in 10 too.
		unseen := func(rate func(agent, at int) float64) Belief {
			e := NewEvidence()
			for range 5 {
				for i, agent := range []string{"a", "b", "c"} {
					for at := range 10 + min(i, 1) {
						spreadOver(e, in(agent, at), 10, rate(i, at))
					}
				}
			}
			return believed(t, e, in("a", 10))
		}
		t.Run("much where "+level+" do not matter", func(t *testing.T) {
			got := unseen(func(agent, _ int) float64 { return []float64{0.8, 0.5, 0.3}[agent] })
			if math.Abs(got.Mean()-0.8) > 0.04 || got.strength() < 30 || got.Observations != 0 {
				t.Errorf("got %+v", got)
			}
		})
		t.Run("little where agents specialise in "+level, func(t *testing.T) {
			if got := unseen(func(agent, at int) float64 { return []float64{0.9, 0.2}[(agent+at)%2] }); got.strength() > 6 {
				t.Errorf("got %+v", got)
			}
		})
		t.Run("from peers where some "+level+" are hard for all", func(t *testing.T) {
			// In hard places b and c have 0.2, and a has 0.4.
			got := unseen(func(agent, at int) float64 { return [][]float64{{0.4, 0.9}, {0.2, 0.8}}[min(agent, 1)][at%2] })
			if math.Abs(got.Mean()-0.4) > 0.08 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

// coverage teaches a random team, and returns the share of its 48 cells whose
// true rate lies in the belief's central 90% interval.
func coverage(t *testing.T, rng *rand.Rand, interaction float64) (share float64) {
	var all []Outcome
	e, truth, task := NewEvidence(), map[Cell]float64{}, [12]float64{}
	for at := range task {
		task[at] = 0.7 * rng.NormFloat64()
	}
	for _, agent := range []string{"a", "b", "c", "d"} {
		ability := 0.7 * rng.NormFloat64()
		for at := range task {
			o := Outcome{Cell: Cell{agent, fmt.Sprint(at / 4), place(at % 4)}}
			all, truth[o.Cell] = append(all, o), 1/(1+math.Exp(-ability-task[at]-interaction*rng.NormFloat64()))
		}
	}
	for range 600 {
		o := all[rng.IntN(1+rng.IntN(len(all)))] // some cells get much, and some nothing
		o.Score = draw(rng, truth[o.Cell])
		e.Learn(o)
	}
	for _, o := range all {
		if math.Abs(believed(t, e, o).cdf(truth[o.Cell])-0.5) < 0.45 {
			share += 1 / float64(len(all))
		}
	}
	return share
}

func TestBeliefsAreCalibrated(t *testing.T) {
	for _, interaction := range []float64{0, 0.4, 1.2} {
		var share float64
		for seed := range 30 {
			share += coverage(t, seeded(seed), interaction) / 30
		}
		t.Logf("interaction %v: the 90%% intervals cover %.3f", interaction, share)
		if share < 0.82 || share > 0.98 {
			t.Error("want about 0.9")
		}
	}
}

func TestPriorsAreRespected(t *testing.T) {
	e, p := NewEvidence(), mustPolicy(t, "adaptive")
	declared := func(agent string, prior Prior) Posterior {
		return p.Belief(e, "code", Context{}, Candidate{Agent: agent, Prior: prior}).Posterior
	}
	if got := declared("new", Prior{0.8, 40}); !near(got.Alpha, 32) || !near(got.Beta, 8) {
		t.Errorf("with no evidence: %+v", got)
	}
	for agent := range 20 {
		spreadOver(e, work(fmt.Sprint(agent)), 200, 0.3)
	}
	// Peers are worth eight outcomes at most: (32 + 0.3·8) / 48.
	if got := declared("new", Prior{0.8, 40}).Mean(); got < 0.71 {
		t.Errorf("a strong prior among weak peers has the mean %v", got)
	}
	h := among("modest", "sure")
	h.Candidates[1].Prior.Confidence = 0.7
	if got := decide(t, e, h).Agent; got != "sure" {
		t.Errorf("%s is tried first", got)
	}
	if got := declared("0", Prior{1, 2}).Mean(); got > 0.33 {
		t.Errorf("a boast survives 200 outcomes: %v", got)
	}
}

func TestSteadyScoresCountForMore(t *testing.T) {
	graded, binary := NewEvidence(), NewEvidence()
	for i := range 100 {
		graded.Learn(Outcome{Cell: work("a").Cell, Score: 0.75 + 0.1*float64(i%2)})
	}
	spreadOver(binary, work("a"), 100, 0.8)
	if g, b := believed(t, graded, work("a")), believed(t, binary, work("a")); g.StdDev() > 0.6*b.StdDev() || math.Abs(g.Mean()-0.8) > 0.01 {
		t.Errorf("graded %+v, binary %+v", g, b)
	}
}
