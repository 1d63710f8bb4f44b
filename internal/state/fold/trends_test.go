package fold

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/state/event"
)

// trendEvents spreads outcomes over a month. Every agent gets worse halfway.
func trendEvents(n, agents int) []event.Event {
	rng := rand.New(rand.NewPCG(1, 2))
	events := make([]event.Event, n)
	for i := range events {
		o := &event.Outcome{
			Cell:    core.Cell{Agent: fmt.Sprint("agent", rng.IntN(agents)), Skill: fmt.Sprint("skill", rng.IntN(3))},
			Score:   new(0.0),
			Cost:    new(float64(rng.IntN(5))),
			Learned: true,
			Advice:  &event.Advice{Agent: "agent0"},
		}
		if (rng.Float64() < 0.9) == (i < n/2) {
			o.Score = new(1.0)
		}
		events[i] = event.Event{Time: int64(1000*day) + int64(i)*(int64(30*day)/int64(n)), Outcome: o}
	}
	return events
}

func TestTrendsGoOnFromAStoredStateAsIfNeverStored(t *testing.T) {
	events, kept := trendEvents(4000, 4), New(Rules{})
	for _, e := range events[:3000] {
		kept.Apply(e)
	}
	decoder := Decoder{State: New(Rules{})}
	err := kept.Encode(func(kind byte, record any) {
		data, err := json.Marshal(record)
		if err := errors.Join(err, decoder.Decode(kind, data)); err != nil {
			t.Fatal(err)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	stored := decoder.State
	if len(stored.Trends.Changes()) == 0 {
		t.Error("no change was stored")
	}
	for _, e := range events[3000:] {
		kept.Apply(e)
		stored.Apply(e)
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
	run := func(name string, fold func(*State, event.Event)) {
		b.Run(name, func(b *testing.B) {
			state := New(Rules{})
			for i := 0; b.Loop(); i++ {
				e := events[i%len(events)]
				e.Time = int64(i) * int64(time.Millisecond)
				fold(state, e)
			}
		})
	}
	run("alone", func(s *State, e event.Event) { s.Trends.add(e.Time, e.Outcome) })
	run("whole fold", func(s *State, e event.Event) { s.Apply(e) })
}
