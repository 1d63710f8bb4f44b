package core

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// eventful returns outcomes with sudden changes, extreme rates, graded scores,
// costs, retries, and revisions that come, alternate and return.
func eventful(rng *rand.Rand, outcomes int) []Outcome {
	all := make([]Outcome, outcomes)
	agents, skills, contexts := 1+rng.IntN(3), 1+rng.IntN(3), 1+rng.IntN(3)
	var rates [3]float64
	var revisions [3]string
	for i := range all {
		agent := rng.IntN(agents)
		if rng.IntN(60) == 0 {
			rates[agent] = []float64{0, 1, rng.Float64()}[rng.IntN(3)]
		}
		if rng.IntN(150) == 0 {
			revisions[agent] = []string{"", "v1", "v2", strconv.Itoa(i)}[rng.IntN(4)]
		}
		cell := Cell{strconv.Itoa(agent), strconv.Itoa(rng.IntN(skills)), place(rng.IntN(contexts))}
		all[i] = Outcome{Cell: cell, Revision: revisions[agent], Score: draw(rng, rates[agent])}
		if rng.IntN(5) == 0 {
			all[i].Score, all[i].Cost = rates[agent], new(rng.ExpFloat64())
		}
		if rng.IntN(4) == 0 {
			all[i].Failed = []string{strconv.Itoa(agent + 1), strconv.Itoa(agent + 2)}[rng.IntN(2):]
		}
	}
	return all
}

func encoded(t *testing.T, e *Evidence) (records []string) {
	t.Helper()
	if err := e.Encode(func(r json.RawMessage) error { records = append(records, string(r)); return nil }); err != nil {
		t.Fatal(err)
	}
	return records
}

func decoded(t *testing.T, records []string) *Evidence {
	t.Helper()
	e := NewEvidence()
	for _, r := range records {
		if err := e.Decode([]byte(r)); err != nil {
			t.Fatal(err)
		}
	}
	return e
}

func sameRecords(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

func TestStoppingAndDecodingEqualsNeverStopping(t *testing.T) {
	changes := 0
	for seed := range 15 {
		rng := seeded(seed)
		straight, stopped := NewEvidence(), NewEvidence()
		for i, o := range eventful(rng, 1500) {
			if rng.IntN(100) == 0 {
				stopped = decoded(t, encoded(t, stopped))
			}
			want := straight.Learn(o)
			if got := stopped.Learn(o); !slices.Equal(got, want) || believed(t, stopped, o) != believed(t, straight, o) {
				t.Fatalf("seed %d: they part at outcome %d", seed, i)
			}
			changes += len(want)
		}
		if !sameRecords(encoded(t, stopped), encoded(t, straight)) {
			t.Errorf("seed %d: the states differ", seed)
		}
	}
	if changes == 0 {
		t.Error("no change was detected, so none was compared")
	}
}

func TestDecodeSkipsWhatItDoesNotKnowAndRefusesDamage(t *testing.T) {
	records := encoded(t, veteran(0.8))
	newer := []string{`{"kind":"weather","state":3}`}
	for _, r := range records {
		newer = append(newer, strings.Replace(r, `"state":{`, `"colour":1,"state":{"size":2,`, 1))
	}
	if !sameRecords(encoded(t, decoded(t, newer)), records) {
		t.Error("unknown kinds and fields changed the evidence")
	}
	for _, damaged := range []string{`{"kind":`, `{"kind":"cell","state":3}`, `{"kind":"agent","agent":"has no cell","state":{}}`} {
		if NewEvidence().Decode([]byte(damaged)) == nil {
			t.Errorf("%s was accepted", damaged)
		}
	}
}

func TestReadersChangeNothing(t *testing.T) {
	e := NewEvidence()
	for _, o := range eventful(seeded(3), 1000) {
		e.Learn(o)
	}
	before := encoded(t, e)
	var readers sync.WaitGroup
	for _, name := range Policies() {
		p := mustPolicy(t, name)
		readers.Go(func() {
			for i := range 50 {
				h := among("0", "1", "2", "stranger")
				h.Skill, h.Context, h.Candidates[0].Revision = strconv.Itoa(i%5), place(i%4), fmt.Sprint("v", i%3)
				p.Decide(e, h, seeded(i))
			}
		})
	}
	readers.Wait()
	if !sameRecords(encoded(t, e), before) {
		t.Error("reading changed the evidence")
	}
}

func TestBeliefsAreAlwaysProperBetas(t *testing.T) {
	p := mustPolicy(t, "adaptive")
	for seed := range 20 {
		e, rng, counted := NewEvidence(), seeded(seed), map[Cell]int{}
		for i, o := range eventful(rng, 2000) {
			e.Learn(o)
			if o.Failed == nil {
				counted[o.Cell]++
			}
			h := among("0", "1", "2")
			h.Skill, h.Context, h.SuccessValue = o.Skill, place(rng.IntN(4)), 1
			for j := range h.Candidates {
				h.Candidates[j].Prior = Prior{float64(rng.IntN(3)) / 2, []float64{0.001, 2, 1e6}[rng.IntN(3)]}
				h.Candidates[j].Revision, h.Candidates[j].Open = []string{"", "v1", "v9"}[rng.IntN(3)], rng.IntN(100)
			}
			for _, r := range p.Decide(e, h, rng).Ratings {
				proper := r.Alpha > 0 && r.Beta > 0 && r.strength() < 1e7 && math.Abs(r.Score) < 100
				if !proper || r.Observations != counted[Cell{r.Agent, h.Skill, h.Context}] {
					t.Fatalf("seed %d, outcome %d: %+v", seed, i, r)
				}
			}
		}
	}
}

func TestLearningNeverStops(t *testing.T) {
	e := NewEvidence()
	spreadOver(e, work("a"), 25000, 1)
	e = decoded(t, encoded(t, e))
	if got := believed(t, e, work("a")); got.Beta <= 0 || got.Mean() < 0.99 || got.Observations != 25000 {
		t.Errorf("after only successes: %+v", got)
	}
	spreadOver(e, work("a"), 10, 0)
	if got := believed(t, e, work("a")); got.Mean() > 0.3 {
		t.Errorf("after ten failures: %+v", got)
	}
}

// crowded returns evidence with an outcome in every cell, and a handoff to all its agents.
func crowded(agents, contexts int) (*Evidence, Handoff) {
	e, rng, names := NewEvidence(), seeded(1), make([]string, agents)
	for i := range names {
		names[i] = fmt.Sprint("agent ", i)
	}
	for at := range contexts {
		z := place(at)
		for _, name := range names {
			e.Learn(Outcome{Cell: Cell{name, "code", z}, Score: draw(rng, 0.7)})
		}
	}
	h := among(names...)
	h.Context = place(0)
	return e, h
}

func BenchmarkLearn(b *testing.B) {
	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc)
	}
	for _, contexts := range []int{10, 1000} {
		b.Run(fmt.Sprint(100*contexts, " cells"), func(b *testing.B) {
			before := heap()
			e, h := crowded(100, contexts)
			size, rng := (heap()-before)/float64(e.Len()), seeded(2)
			for b.Loop() {
				e.Learn(Outcome{Cell: Cell{h.Candidates[rng.IntN(100)].Agent, h.Skill, h.Context}, Score: draw(rng, 0.7)})
			}
			b.ReportMetric(size, "B/cell")
		})
	}
}
