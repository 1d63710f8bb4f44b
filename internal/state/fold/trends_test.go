package ledger

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/state/store"
)

// trendEvents spreads outcomes over a month. Every agent gets worse halfway.
func trendEvents(n, agents int) []Event {
	rng := rand.New(rand.NewPCG(1, 2))
	events := make([]Event, n)
	for i := range events {
		o := &Outcome{
			Cell:    core.Cell{Agent: fmt.Sprint("agent", rng.IntN(agents)), Skill: fmt.Sprint("skill", rng.IntN(3))},
			Score:   new(0.0),
			Cost:    new(float64(rng.IntN(5))),
			Learned: true,
			Advice:  &Advice{Agent: "agent0", Gain: 0.25},
		}
		if (rng.Float64() < 0.9) == (i < n/2) {
			o.Score = new(1.0)
		}
		events[i] = Event{Time: int64(1000*day) + int64(i)*(int64(30*day)/int64(n)), Outcome: o}
	}
	return events
}

func TestTrendsGoOnFromAStoredStateAsIfNeverStored(t *testing.T) {
	l, err := Open(store.Memory(), Options{Now: time.Now})
	if err != nil {
		t.Fatal(err)
	}
	events, kept := trendEvents(4000, 4), newState(Rules{})
	for _, e := range events[:3000] {
		kept.apply(e)
	}
	im, err := l.writeChunks("default", kept, endOfTime)
	if err != nil {
		t.Fatal(err)
	}
	stored, err := l.readState("default", im)
	if err != nil {
		t.Fatal(err)
	}
	if len(stored.Trends.Changes()) == 0 {
		t.Error("no change was stored")
	}
	for _, e := range events[3000:] {
		kept.apply(e)
		stored.apply(e)
	}
	if !reflect.DeepEqual(kept.Trends, stored.Trends) {
		t.Error("the trends differ")
	}
}

func TestTimelinesAreBoundedAndIgnoreTheOrderOfOutcomes(t *testing.T) {
	events, ordered, shuffled := trendEvents(20_000, 4), newTrends(), newTrends()
	for i, j := range rand.New(rand.NewPCG(3, 4)).Perm(len(events)) {
		ordered.add(events[i].Time, events[i].Outcome)
		shuffled.add(events[j].Time, events[j].Outcome)
	}
	if !reflect.DeepEqual(ordered.timelines, shuffled.timelines) {
		t.Error("the timelines differ")
	}
	for i, line := range ordered.timelines {
		if len(line) > 120 {
			t.Errorf("the timeline with a step of %v has %d periods", resolutions[i].step, len(line))
		}
	}
}

// BenchmarkTrends sets what the trends add to an outcome beside the whole fold.
func BenchmarkTrends(b *testing.B) {
	events := trendEvents(100_000, 100)
	run := func(name string, fold func(*State, Event)) {
		b.Run(name, func(b *testing.B) {
			state := newState(Rules{})
			for i := 0; b.Loop(); i++ {
				e := events[i%len(events)]
				e.Time = int64(i) * int64(time.Millisecond)
				fold(state, e)
			}
		})
	}
	run("alone", func(s *State, e Event) { s.Trends.add(e.Time, e.Outcome) })
	run("whole fold", func(s *State, e Event) { s.apply(e) })
}
