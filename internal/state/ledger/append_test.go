package ledger

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

// hookedStore shows each write to a function, which can refuse it.
type hookedStore struct {
	store.KV
	before func([]store.Change) error
}

func (s *hookedStore) Write(changes []store.Change) error {
	if err := s.before(changes); err != nil {
		return err
	}
	return s.KV.Write(changes)
}

func TestAPanicInACommitFailsOnlyThatCommit(t *testing.T) {
	disk := &hookedStore{store.Memory(), func([]store.Change) error { panic("a fault in the store") }}
	r := newRig(t, disk)
	if _, err := r.Append("n", scored("1", "a", 1)); err == nil {
		t.Error("the outcome was acknowledged")
	}
	disk.before = func([]store.Change) error { return nil }
	r.add(scored("2", "a", 1))
	r.View("n", func(s *fold.State) { s.Seen = nil }) // so that applying the next one panics
	r.add(scored("3", "a", 1))
	survived := r.beliefs()["cadmas a"].Observations
	if r.restart(fold.Rules{}); survived != 1 || r.beliefs()["cadmas a"].Observations != 2 {
		t.Errorf("got %v", r.beliefs())
	}
}

func TestTheBrakeCanBePulledOnAFullDisk(t *testing.T) {
	r := newRig(t, &hookedStore{store.Memory(), func(changes []store.Change) error {
		if slices.ContainsFunc(changes, func(c store.Change) bool { return c.Urgent }) {
			return nil
		}
		return fmt.Errorf("the disk is full")
	}})
	if _, err := r.Append("n", scored("1", "a", 1)); !contract.StorageUnavailable.Is(err) {
		t.Errorf("an outcome got %v", err)
	}
	if r.add(event.Event{Brake: &event.Controls{Mode: contract.Shadow}}); r.Err() == nil {
		t.Error("the brake's commit hid that others fail")
	}
}

func TestOutcomesThatShareACommitKeepToTheLimitOnAgents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, store.Memory())
		for i := range contract.MaxAgents - 3 {
			r.add(scored(fmt.Sprint(i), fmt.Sprint(i), 1))
		}
		var refused atomic.Int32
		var callers sync.WaitGroup
		r.withWriteLock(func() {
			for i := range 20 {
				callers.Go(func() {
					if _, err := r.Append("n", scored(fmt.Sprint("new", i), fmt.Sprint("new", i), 1)); contract.LimitExceeded.Is(err) {
						refused.Add(1)
					}
				})
			}
			synctest.Wait()
		})
		if callers.Wait(); refused.Load() != 17 || r.Cells() != contract.MaxAgents {
			t.Errorf("%d of 20 were refused, and there are %d cells", refused.Load(), r.Cells())
		}
	})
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
