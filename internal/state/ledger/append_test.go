package ledger

import (
	"fmt"
	"slices"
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
	unfoldable := scored("2", "a", 1)
	unfoldable.Outcome.Score = nil
	r.add(unfoldable)
	r.add(scored("3", "a", 1))
	if r.restart(fold.Rules{}); r.beliefs()["cadmas a"].Observations != 1 {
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

func TestUpkeepWithNothingToDoDoesNotWaitForTheWriteLock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails on a deadlock
		r := taught(t)
		r.settle()
		r.withWriteLock(func() { r.must(r.maintain(t.Context(), r.namespace("n"))) })
	})
}

func TestADeletedNamespaceIsGoneAndItsNameIsFree(t *testing.T) {
	r := taught(t)
	r.now = r.now.Add(2 * horizon)
	r.add(scored("recent", "a", 1))
	r.settle()
	r.must(r.saveSnapshot(t.Context(), r.namespace("n"), r.now.UnixNano()+1))
	r.must(r.Delete("n"))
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

func TestAnImportFreesTheIDsOfWhatItReplaces(t *testing.T) {
	r := taught(t)
	export := r.export()
	r.add(scored("again", "c", 1))
	r.must(r.take(export, contract.ImportQuery{Replace: true}))
	if known, err := r.ByID("n", "again"); len(known) != 0 || err != nil {
		t.Fatalf("got %v, %v", known, err)
	}
	r.add(scored("again", "c", 1))
	r.settle()
	if known, _ := r.ByID("n", "again"); len(known) != 1 || r.beliefs()["cadmas c"].Observations != 1 {
		t.Errorf("got %v and %v", known, r.beliefs())
	}
}
