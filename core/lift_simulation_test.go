package core

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var liftSeeds = flag.Int("lift-seeds", 20, "how many runs each simulated rollout gets")

// rollout is a simulated namespace. Progress runs from 0 to 1.
type rollout struct {
	sessions int
	share    func(progress float64) float64
	// success is the control group's chance, and gain is added for routed jobs.
	success func(progress float64) float64
	gain    float64
	// maxTurns bounds the jobs of a session. They all go alike, which is the
	// strongest correlation, and each comes with the start of a later session.
	maxTurns int
	// alter changes a report, or adds to it.
	alter func(rng *rand.Rand, r JobReport) []JobReport
}

func always(x float64) func(float64) float64 { return func(float64) float64 { return x } }

func stepAtHalf(before, after float64) func(float64) float64 {
	return func(progress float64) float64 { return []float64{before, after}[min(int(2*progress), 1)] }
}

// run looks at the lift after every 50 sessions, for as long as look wants.
func (w rollout) run(seed int, successValue float64, look func(sessions int, l Lift) (more bool)) {
	type session struct {
		name             string
		luck, cost, time float64
	}
	var e Experiment
	rng, due := rand.New(rand.NewPCG(uint64(seed), 17)), make([][]session, w.sessions)
	for n := range w.sessions {
		progress := float64(n) / float64(w.sessions)
		begun := session{fmt.Sprint(seed, "/", n), rng.Float64(), 0.01 * math.Exp(1.5*rng.NormFloat64()+progress), 900 * rng.ExpFloat64()}
		for turn, left := n, 1+rng.IntN(max(w.maxTurns, 1)); left > 0 && turn < w.sessions; turn, left = turn+1+rng.IntN(20), left-1 {
			due[turn] = append(due[turn], begun)
		}
		for _, s := range due[n] {
			share, chance, score := w.share(progress), w.success(progress), 0.0
			group := AssignGroup("default", s.name, share)
			if group == Routed {
				chance += w.gain
			}
			if s.luck < chance {
				score = 1
			}
			reports := []JobReport{{
				Session: s.name, Group: group, Share: share, Time: time.Unix(int64(n), 0),
				Score: &score, Usage: Usage{Cost: &s.cost, LatencyMS: &s.time}, Requests: 1, WrongTurn: new(s.luck > 0.97),
			}}
			if w.alter != nil {
				reports = w.alter(rng, reports[0])
			}
			for _, r := range reports {
				e.Add(r)
			}
		}
		if (n+1)%50 == 0 && !look(n+1, e.Lift(successValue)) {
			return
		}
	}
}

func (i *Interval) misses(truth float64) bool { return i != nil && (i.Low > truth || i.High < truth) }

func TestIdenticalGroupsSeldomEverDiffer(t *testing.T) {
	someHumans := func(rng *rand.Rand, r JobReport) []JobReport {
		r.Human = rng.Float64() < 0.3
		return []JobReport{r}
	}
	for name, w := range map[string]rollout{
		"an even split":                      {share: always(0.5), success: always(0.7), alter: someHumans},
		"a small share and rare failures":    {share: always(0.05), success: always(0.97)},
		"many correlated turns":              {share: always(0.5), success: always(0.6), maxTurns: 12},
		"a share raised as all gets easier":  {share: stepAtHalf(0.1, 0.9), success: stepAtHalf(0.3, 0.9)},
		"a raise in the middle of sessions":  {share: stepAtHalf(0.1, 0.5), success: stepAtHalf(0.9, 0.4), maxTurns: 12},
		"a share that ramps up during drift": {share: func(p float64) float64 { return 0.05 + 0.9*p }, success: func(p float64) float64 { return 0.9 - 0.7*p }},
	} {
		t.Run(name, func(t *testing.T) {
			w.sessions = 3000
			claims := 0
			for seed := range *liftSeeds {
				w.run(seed, 0.2, func(_ int, l Lift) bool {
					all := []*Interval{l.Success, l.Cost, l.LatencyMS, l.WrongTurns, l.HumanSuccess, l.Net, l.Harm}
					if l.UnevenReporting || slices.ContainsFunc(all, func(i *Interval) bool { return i.misses(0) }) {
						claims++
						return false
					}
					return true
				})
			}
			t.Logf("%d of %d runs ever claimed a difference in anything", claims, *liftSeeds)
			if claims*20 > *liftSeeds {
				t.Error("that is over 5%")
			}
		})
	}
}

// skewed gives each group a cost, which is rarely a far higher one.
type skewed struct{ usual, rare, chance float64 }

func withCosts(share float64, sessions int, routed, control skewed) rollout {
	return rollout{sessions: sessions, share: always(share), success: always(0.8), alter: func(rng *rand.Rand, r JobReport) []JobReport {
		c := control
		if r.Group == Routed {
			c = routed
		}
		r.Cost = new(c.usual + (c.rare-c.usual)*draw(rng, c.chance))
		return []JobReport{r}
	}}
}

func TestRareDearTasksSeldomMakeEqualCostsDiffer(t *testing.T) {
	const seeds = 200
	steady := skewed{usual: 2}
	for name, w := range map[string]rollout{
		"2% cost 51":                     withCosts(0.5, 1500, skewed{1, 51, 0.02}, steady),
		"the same in a small group":      withCosts(0.1, 2000, skewed{1, 51, 0.02}, steady),
		"the same in the control group":  withCosts(0.9, 2000, steady, skewed{1, 51, 0.02}),
		"0.5% cost 201":                  withCosts(0.5, 2500, skewed{1, 201, 0.005}, steady),
		"most are free, and 2% cost 100": withCosts(0.5, 1500, skewed{0, 100, 0.02}, steady),
	} {
		claims := 0
		for seed := range seeds {
			w.run(seed, 10, func(_ int, l Lift) bool {
				wrong := l.Cost.misses(0) || l.Net.misses(0) || l.Conclusion == LiftBetter || l.Conclusion == LiftWorse
				if wrong {
					claims++
				}
				return !wrong
			})
		}
		if t.Logf("%s: %d of %d runs ever claimed a difference", name, claims, seeds); claims*20 > seeds {
			t.Errorf("%s: that is over 5%%", name)
		}
	}
}

func TestAHalvedCostIsFound(t *testing.T) {
	found := 0
	withCosts(0.5, 2000, skewed{usual: 1}, skewed{usual: 2}).run(1, 0, func(sessions int, l Lift) bool {
		if l.Cost != nil && l.Cost.High < 0 {
			found = sessions
		}
		return found == 0
	})
	if t.Logf("after %d sessions", found); found == 0 {
		t.Error("it was not found")
	}
}

func TestAGainOfTwentyPointsIsFoundAndCovered(t *testing.T) {
	for name, turns := range map[string]int{"one turn": 1, "many correlated turns": 12} {
		t.Run(name, func(t *testing.T) {
			w := rollout{sessions: 1200, share: always(0.5), success: always(0.4), gain: 0.2, maxTurns: turns}
			var found []int
			covered := 0
			for seed := range *liftSeeds {
				at, missed := 0, false
				w.run(seed, 0, func(sessions int, l Lift) bool {
					if missed = missed || l.Success.misses(w.gain); l.Conclusion == LiftBetter {
						at = cmp.Or(at, sessions)
					}
					return true
				})
				if at > 0 {
					found = append(found, at)
				}
				if !missed {
					covered++
				}
			}
			if len(found)*10 < *liftSeeds*9 || covered*100 < *liftSeeds*95 {
				t.Fatalf("found in %d and covered in %d of %d runs", len(found), covered, *liftSeeds)
			}
			slices.Sort(found)
			t.Logf("of %d runs, %d found it (median %d sessions), and %d covered it at every look", *liftSeeds, len(found), found[len(found)/2], covered)
		})
	}
}

func TestAFewHumanVerdictsExposeAJudgeThatFavoursTheRouter(t *testing.T) {
	w := rollout{sessions: 3000, share: always(0.5), success: always(0.7), gain: -0.4}
	w.alter = func(rng *rand.Rand, judged JobReport) []JobReport {
		human := JobReport{Session: judged.Session, Group: judged.Group, Share: judged.Share, Time: judged.Time, Score: judged.Score, Human: true}
		if judged.Group == Routed {
			judged.Score = new(1.0)
		}
		if human.Replaces = judged.Score; rng.Float64() < 0.1 {
			return []JobReport{judged, human}
		}
		return []JobReport{judged}
	}
	var stopped []int
	for seed := range *liftSeeds {
		w.run(seed, 0, func(sessions int, l Lift) bool {
			if l.Conclusion == LiftWorse && l.HarmByHumans && l.Success.Low > 0 {
				stopped = append(stopped, sessions)
			}
			return l.Conclusion != LiftWorse
		})
	}
	if len(stopped)*100 < *liftSeeds*95 {
		t.Fatalf("the guard stopped %d of %d runs", len(stopped), *liftSeeds)
	}
	slices.Sort(stopped)
	t.Logf("the guard stopped %d of %d runs (median %d sessions)", len(stopped), *liftSeeds, stopped[len(stopped)/2])
}

func TestUnevenReportingIsNamedAndMakesNoDifferenceByItself(t *testing.T) {
	w := rollout{sessions: 1000, share: always(0.3), success: always(0.8)}
	w.alter = func(rng *rand.Rand, r JobReport) []JobReport {
		if r.Group == Control && rng.Float64() < 0.5 {
			r.Score = nil
		}
		return []JobReport{r}
	}
	w.run(1, 0, func(sessions int, l Lift) bool {
		if l.Success.misses(0) || sessions >= 500 && !l.UnevenReporting {
			t.Fatalf("after %d sessions: %+v", sessions, l)
		}
		return true
	})
}
