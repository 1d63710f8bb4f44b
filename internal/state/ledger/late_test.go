package ledger

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

// fortnight is an agent's outcomes over the 14 days before a time, the oldest
// first. It succeeds one time in ten, and from the tenth day on nine times.
func fortnight(until time.Time) (events []event.Event) {
	for i := range 280 {
		succeeds := (i%10 == 0) != (i >= 180)
		e := scored(fmt.Sprint("log-", i), "a", map[bool]float64{true: 1}[succeeds])
		e.Time = until.Add(-time.Duration(280-i) * 72 * time.Minute).UnixNano()
		events = append(events, e)
	}
	return events
}

func TestOutcomesOfAnyAgeReadAsInTheOrderOfTheirTimes(t *testing.T) {
	// This one saw each outcome as it happened.
	witness := newRig(t, store.Memory())
	end := witness.now.Add(14 * 24 * time.Hour)
	for _, e := range fortnight(end) {
		witness.now = e.At()
		witness.add(e)
	}
	for name, c := range map[string]struct {
		shuffled, running bool
		age               time.Duration
	}{
		"oldest first":               {},
		"shuffled":                   {shuffled: true},
		"into a running namespace":   {running: true},
		"shuffled, and a year later": {shuffled: true, age: 365 * 24 * time.Hour},
	} {
		r := newRig(t, store.Memory())
		if c.running {
			r.add(event.Event{Registered: &event.Agent{Name: "a"}})
		}
		r.now = end.Add(c.age)
		events := fortnight(end)
		if c.shuffled {
			rand.New(rand.NewPCG(1, 1)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		}
		for i, e := range events {
			r.now = r.now.Add(time.Second)
			if r.add(e); i%50 == 0 {
				r.settle()
			}
		}
		r.settle()
		r.wantBeliefsOf(witness, name)

		// The ids are known for a horizon after they were recorded, and no longer.
		for _, want := range []int{1, 0} {
			r.now = r.now.Add(horizon - step)
			r.settle()
			r.restart(fold.Rules{})
			r.wantBeliefsOf(witness, name+", from the checkpoint")
			if known, err := r.ByID("n", "log-0"); len(known) != want || err != nil {
				t.Errorf("%s: the first outcome is known %d times, want %d: %v", name, len(known), want, err)
			}
		}
	}
}

func TestAnOutcomeFromBeforeImportedEvidenceDoesNotPassForTheNewest(t *testing.T) {
	from, to := taught(t), newRig(t, store.Memory())
	to.must(to.take(from.export(), contract.ImportQuery{}))
	for _, e := range fortnight(to.now.Add(-24 * time.Hour)) {
		to.add(e)
	}
	to.settle()
	to.wantBeliefsOf(from, "after older outcomes")

	other := scored("other", "c", 1)
	other.Time = to.now.Add(-24 * time.Hour).UnixNano()
	if to.add(other); to.beliefs()["cadmas c"].Observations != 1 {
		t.Error("an old outcome of an agent with no later evidence was not learned")
	}
}

func TestATrickleOfLateOutcomesWaitsLongerForItsRefoldThanAFlood(t *testing.T) {
	for late, want := range map[int64]time.Duration{0: 5 * time.Second, 50: 2500 * time.Millisecond, 1000: 400 * time.Millisecond} {
		s := schedule{refoldTook: 100 * time.Millisecond}
		if s.outOfOrder.Store(late); s.refoldPause() != want {
			t.Errorf("after %d late events the pause is %v, want %v", late, s.refoldPause(), want)
		}
	}
}
