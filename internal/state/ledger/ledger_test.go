package ledger

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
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

const (
	horizon = 7 * 24 * time.Hour
	step    = horizon / stepsPerHorizon
)

// rig is a ledger with a clock that the test moves.
type rig struct {
	*Ledger
	t   *testing.T
	kv  store.KV
	now time.Time
}

func newRig(t *testing.T, kv store.KV) *rig {
	r := &rig{t: t, kv: kv, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	r.restart(fold.Rules{})
	return r
}

func (r *rig) restart(rules fold.Rules) {
	r.t.Helper()
	var err error
	r.Ledger, err = Open(r.kv, Options{Rules: rules, Horizon: horizon, Now: func() time.Time { return r.now }, Log: slog.New(slog.DiscardHandler)})
	r.must(err)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) add(e event.Event) event.Event {
	r.t.Helper()
	events := []event.Event{e}
	_, err := r.Append("n", events...)
	r.must(err)
	return events[0]
}

// beliefs reads a namespace through every policy.
func (r *rig) beliefs() (all map[string]core.Belief) {
	r.View("n", func(s *fold.State) { all = beliefsOf(r.t, s.Evidence("")) })
	return all
}

func beliefsOf(t *testing.T, e *core.Evidence) map[string]core.Belief {
	all := map[string]core.Belief{}
	for _, name := range core.Policies() {
		policy, err := core.NewPolicy(name, core.Params{Gamma: 0.5, Transfer: 2})
		if err != nil {
			t.Fatal(err)
		}
		for c := range e.Cells() {
			all[name+" "+c.Agent] = policy.Belief(e, c.Skill, c.Context, core.Candidate{Agent: c.Agent, Prior: core.Prior{Confidence: 0.5, Strength: 2}})
		}
	}
	return all
}

func scored(id, agent string, score float64) event.Event {
	return event.Event{Outcome: &event.Outcome{ID: id, Cell: core.Cell{Agent: agent, Skill: "code"}, Observer: "planner", Score: &score, Learned: true}}
}

func onBadger(t testing.TB) store.KV {
	dir, err := store.Open(t.TempDir(), slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { dir.Close() })
	return dir.Events()
}

// gate is a store whose writes wait to be let through.
type gate struct {
	store.KV
	release chan error
	writes  atomic.Int32
}

func (g *gate) Write(changes []store.Change) error {
	g.writes.Add(1)
	if err := <-g.release; err != nil {
		return err
	}
	return g.KV.Write(changes)
}

func TestAcknowledgementWaitsForTheCommitThatWaitersShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &gate{KV: store.Memory(), release: make(chan error)}
		r := newRig(t, disk)
		var acknowledged atomic.Int32
		for i := range 20 {
			go func() {
				r.add(scored(fmt.Sprint(i), "a", 1))
				acknowledged.Add(1)
			}()
			synctest.Wait()
		}
		for commits, want := range []int{0, 1, 20} {
			if commits > 0 {
				disk.release <- nil
			}
			synctest.Wait()
			if got, learned := int(acknowledged.Load()), r.beliefs()["cadmas a"].Observations; got != want || learned != want {
				t.Fatalf("after %d commits, %d are acknowledged and %d learned; want %d", commits, got, learned, want)
			}
		}
		if got := disk.writes.Load(); got != 2 {
			t.Errorf("20 outcomes took %d commits, want 2", got)
		}
	})
}

func TestAFailedCommitIsRefusedAndTeachesNothing(t *testing.T) {
	disk := &gate{KV: store.Memory(), release: make(chan error, 2)}
	disk.release <- errors.New("disk on fire")
	disk.release <- nil
	r := newRig(t, disk)
	if _, err := r.Append("n", scored("1", "a", 1)); !contract.StorageUnavailable.Is(err) || r.Err() == nil || len(r.beliefs()) != 0 {
		t.Errorf("got %v and %v", err, r.beliefs())
	}
	if r.add(scored("1", "a", 1)); r.Err() != nil || r.beliefs()["cadmas a"].Observations != 1 {
		t.Errorf("after recovery: %v and %v", r.Err(), r.beliefs())
	}
}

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

// Values just short of 1 KiB are the longest that count towards Badger's cap.
func TestTheLargestReportFitsInACommit(t *testing.T) {
	l, err := Open(onBadger(t), Options{Horizon: horizon, Now: time.Now, Log: slog.Default(), Fleet: true})
	if err != nil {
		t.Fatal(err)
	}
	for length := 0; length <= 256; length += 64 {
		long := strings.Repeat("x", length)
		events := make([]event.Event, 500)
		for i := range events {
			events[i] = scored(fmt.Sprint(long, length), fmt.Sprint(long, i), 1)
			events[i].Outcome.Decisions = []string{fmt.Sprintf("%018d%018d", length, i)}
		}
		if _, err := l.Append(fmt.Sprintf("%0256d", length), events...); err != nil {
			t.Errorf("with names of %d bytes: %v", length, err)
		}
	}
}
