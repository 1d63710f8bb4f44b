package ledger

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

// story does random things to a ledger, and keeps the outcomes that should count.
type story struct {
	*rig
	rng  *rand.Rand
	kept []event.Event
}

func (s *story) step(n int) {
	agent, ns := string(rune('a'+s.rng.IntN(3))), s.namespace("n")
	s.now = s.now.Add(time.Duration(1+s.rng.IntN(300)) * time.Minute)
	switch roll := s.rng.IntN(20); {
	case roll < 12 || len(s.kept) == 0:
		e := scored(fmt.Sprint(n), agent, s.rng.Float64())
		if roll < 4 { // late
			e.Time = s.now.Add(-time.Duration(s.rng.IntN(168)) * time.Hour).UnixNano()
		}
		s.kept = append(s.kept, s.add(e))
	case roll == 12:
		target := s.kept[s.rng.IntN(len(s.kept))]
		s.retract(&event.Retraction{IDs: []string{target.Outcome.ID}, Since: target.Time}, func(e event.Event) bool { return e.Seq == target.Seq })
	case roll == 13:
		since := s.now.Add(-time.Duration(s.rng.IntN(200)) * time.Hour).UnixNano()
		until := since + int64(24*time.Hour)
		s.retract(&event.Retraction{Agent: agent, Since: since, Until: until}, func(e event.Event) bool {
			return e.Outcome.Agent == agent && since <= e.Time && e.Time <= until
		})
	case roll < 16:
		s.must(s.saveSnapshot(s.t.Context(), ns, s.now.Add(-time.Duration(s.rng.IntN(5))*time.Hour).UnixNano()))
	case roll < 18:
		s.must(s.advanceCheckpoint(s.t.Context(), ns))
	case roll == 18:
		s.must(s.refold(s.t.Context(), ns))
		s.check("a refold")
	default:
		s.restart(fold.Rules{})
		s.check("a restart")
	}
}

func (s *story) retract(r *event.Retraction, covers func(event.Event) bool) {
	_, err := s.Append("n", event.Event{Retraction: r})
	if contract.BeyondHorizon.Is(err) && r.Since < s.now.Add(-horizon).UnixNano() {
		return
	}
	s.must(err)
	s.kept = slices.DeleteFunc(s.kept, covers)
}

// check compares the ledger with one plain fold of the outcomes that count.
func (s *story) check(after string) {
	s.t.Helper()
	plain := core.NewEvidence()
	slices.SortStableFunc(s.kept, func(a, b event.Event) int { return a.At().Compare(b.At()) })
	for _, e := range s.kept {
		plain.Learn(core.Outcome{Cell: e.Outcome.Cell, Score: *e.Outcome.Score})
	}
	if got, want := s.beliefs(), beliefsOf(s.t, plain); !maps.Equal(got, want) {
		s.t.Fatalf("after %s:\n got %v\nwant %v", after, got, want)
	}
}

func TestTheStateIsAlwaysThePlainFoldOfWhatCounts(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			kv := store.Memory()
			if seed == 0 {
				kv = onBadger(t)
			}
			s := story{rig: newRig(t, kv), rng: rand.New(rand.NewPCG(seed, 1))}
			for n := range 300 {
				s.step(n)
			}
			s.restart(fold.Rules{})
			s.check("the last restart")
		})
	}
}

func TestFoldsBesideAStreamOfLateOutcomesLoseNone(t *testing.T) {
	r := newRig(t, onBadger(t))
	r.add(scored("first", "a", 1))
	var writers sync.WaitGroup
	var done atomic.Int32
	for w := range 4 {
		writers.Go(func() {
			defer done.Add(1)
			for n := range 100 {
				e := scored(fmt.Sprint(w, "-", n), "a", 1)
				e.Time = r.now.Add(-time.Duration(n%7) * time.Minute).UnixNano()
				if _, err := r.Append("n", e); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for seen := 0; done.Load() < 4; {
		r.must(r.refold(t.Context(), r.namespace("n")))
		r.must(r.saveSnapshot(t.Context(), r.namespace("n"), r.now.Add(-3*time.Minute).UnixNano()))
		now := r.beliefs()["cadmas a"].Observations
		if now < seen {
			t.Errorf("observations fell from %d to %d", seen, now)
		}
		seen = now
	}
	writers.Wait()
	live := r.beliefs()["cadmas a"].Observations
	if r.restart(fold.Rules{}); live != 401 || r.beliefs()["cadmas a"].Observations != 401 {
		t.Errorf("got %d live and %v after a restart, want 401", live, r.beliefs())
	}
}

func TestRecordsFromALaterVersionAreTolerated(t *testing.T) {
	r := newRig(t, store.Memory())
	e := r.add(scored("1", "a", 1))
	key := eventPrefix("n") + string(e.Position())
	value, err := r.kv.Get(key)
	r.must(err)
	r.must(r.kv.Write([]store.Change{
		{Key: key, Value: append([]byte(`{"novelty": 1, `), value[1:]...)},
		{Key: key + "0", Value: []byte(`{"namespace": "n", "new_kind": {}}`)},
	}))
	if r.restart(fold.Rules{}); r.beliefs()["cadmas a"].Observations != 1 {
		t.Errorf("got %v", r.beliefs())
	}
}

func TestUpkeepWithNothingToDoDoesNotWaitForTheWriteLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails on a deadlock
		r := taught(t)
		r.settle()
		r.withWriteLock(func() { r.must(r.maintain(t.Context(), r.namespace("n"))) })
	})
}
