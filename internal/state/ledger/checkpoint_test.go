package ledger

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

func TestEventsExpireAndWhatTheyTaughtStays(t *testing.T) {
	r := newRig(t, onBadger(t))
	r.add(event.Event{Registered: &event.Agent{Name: "a", Skills: []string{"code"}}})
	r.add(event.Event{Brake: &event.Controls{Mode: contract.Shadow}})
	old := r.add(scored("old", "a", 1))
	r.now = r.now.Add(horizon + step)
	r.must(r.advanceCheckpoint(t.Context(), r.namespace("n")))
	r.restart(fold.Rules{})

	r.must(r.kv.Scan(store.Range{}, func(key string, _ []byte) error {
		if key != clockKey && !slices.Contains([]string{"n/", "i/", "c/"}, key[:2]) {
			t.Errorf("%q is still stored", key)
		}
		return nil
	}))
	r.View("n", func(s *fold.State) {
		if a, _ := s.Agent("a"); !a.Declares("code") || s.Brake.Mode != contract.Shadow || s.Evidence("").Observations(old.Outcome.Cell) != 1 {
			t.Errorf("got %+v", s)
		}
	})
	if _, err := r.Append("n", event.Event{Retraction: &event.Retraction{IDs: []string{"old"}, Since: old.Time}}); !contract.BeyondHorizon.Is(err) {
		t.Errorf("a retraction beyond the horizon gave %v", err)
	}
	late := scored("late", "a", 1)
	late.Time = old.Time
	if got := r.add(late); got.Occurred != old.Time || got.Time > r.horizon().UnixNano() {
		t.Errorf("an event beyond the horizon is stored as %+v", got)
	}
}

func TestChangedRulesApplyFromTheCheckpointOn(t *testing.T) {
	r := newRig(t, store.Memory())
	cell := r.add(scored("1", "a", 1)).Outcome.Cell
	r.now = r.now.Add(horizon + step)
	r.add(scored("2", "a", 1))
	r.must(r.advanceCheckpoint(t.Context(), r.namespace("n")))
	r.now = r.now.Add(time.Hour)
	r.must(r.saveSnapshot(t.Context(), r.namespace("n"), r.now.UnixNano()))
	r.restart(fold.Rules{Local: true})
	r.View("n", func(s *fold.State) {
		if all, own := s.Evidence("").Observations(cell), s.Evidence("planner").Observations(cell); all != 2 || own != 1 {
			t.Errorf("%d pooled and %d local observations, want 2 and 1", all, own)
		}
	})
}

func TestADeletedNamespaceIsGoneAndItsNameIsFree(t *testing.T) {
	r := taught(t)
	r.now = r.now.Add(2 * horizon)
	r.add(scored("recent", "a", 1))
	r.settle()
	r.must(r.saveSnapshot(t.Context(), r.namespace("n"), r.now.UnixNano()+1))
	_, err := r.Delete("n")
	r.must(err)
	for _, next := range []func(){func() { r.restart(fold.Rules{}) }, r.settle, func() {}} {
		if known, _ := r.ByID("n", "recent"); len(known)+len(r.Namespaces())+r.Cells() != 0 {
			t.Fatalf("%v, %v and %d cells are left", known, r.Namespaces(), r.Cells())
		}
		next()
	}
	for _, prefix := range []string{"o/", "c/"} {
		r.must(r.kv.Scan(store.Range{Prefix: prefix}, func(key string, _ []byte) error { return fmt.Errorf("%q is still stored", key) }))
	}

	again := scored("recent", "b", 1)
	again.Time = r.now.Add(-time.Hour).UnixNano() // from before the deletion
	r.add(again)
	for range 3 {
		r.settle()
		if r.restart(fold.Rules{}); r.beliefs()["cadmas b"].Observations != 1 || r.Cells() != 1 || len(r.Namespaces()) != 1 {
			t.Fatalf("got %v", r.beliefs())
		}
		r.now = r.now.Add(horizon)
	}
}
