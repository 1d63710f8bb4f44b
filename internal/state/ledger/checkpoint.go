package ledger

import (
	"context"
	"slices"
	"strings"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// The caller of each function in this file holds the upkeep lock.

// advanceCheckpoint folds the events beyond the horizon into the checkpoint,
// and deletes those that are no longer needed.
func (l *Ledger) advanceCheckpoint(ctx context.Context, ns *namespace) error {
	// In a fleet, a sidecar that is cut off lacks events that belong in the
	// checkpoint, so one that has caught up moves it for all.
	if !l.opts.Fleet {
		if err := l.checkpointBefore(ctx, ns, l.floor(nil)); err != nil {
			return err
		}
	}
	return l.expire(ctx, ns)
}

// checkpointBefore does nothing if the checkpoint already holds every event before that time.
func (l *Ledger) checkpointBefore(ctx context.Context, ns *namespace, before int64) error {
	if due, err := l.hasUncheckpointed(ns, before); !due || err != nil {
		return err
	}
	var job *foldJob
	l.withWriteLock(func() {
		job = ns.newFoldJob(ns.checkpoint, before)
		ns.floor, ns.folding = max(ns.floor, before), job
	})
	return l.save(ctx, ns, checkpointKind, job, func(s *savedState, _ int) {
		ns.change(func() { ns.checkpoint = s })
	})
}

func (l *Ledger) hasUncheckpointed(ns *namespace, before int64) (found bool, err error) {
	err = l.scan(ns.name, event.JustBefore(ns.checkpointed()), before, func(event.Event) error {
		found = true
		return store.Stop
	})
	return found, err
}

// checkpointed returns the time before which the checkpoint holds every event,
// or 0. It needs no lock, and ns may be nil.
func (ns *namespace) checkpointed() int64 {
	if ns == nil {
		return 0
	}
	ns.mu.RLock()
	defer ns.mu.RUnlock()
	return ns.checkpoint.before()
}

// expire deletes what an import or a deletion discarded, and the events in the
// checkpoint. Of those it spares any that were recorded within the horizon, so
// that a repeat of them is still recognised.
func (l *Ledger) expire(ctx context.Context, ns *namespace) (err error) {
	var checkpoint *savedState
	var since int64
	l.withWriteLock(func() { checkpoint, since = ns.checkpoint, ns.exclusions.since })
	if checkpoint == nil && since == 0 {
		return nil
	}
	if err := l.expireExclusions(ns, checkpoint.before()); err != nil {
		return err
	}
	if empty := checkpoint.asOf(since); empty != checkpoint {
		if err := l.replaceCheckpoint(ns.name, empty); err != nil {
			return err
		}
	}
	horizon := l.horizon().UnixNano()
	return l.deleteEvents(ctx, ns, max(checkpoint.before(), since+1), func(e event.Event) bool {
		return e.Arrived() <= since && e.Deletion == nil || e.Time < checkpoint.before() && e.Recorded < horizon
	})
}

func (l *Ledger) expireExclusions(ns *namespace, before int64) (err error) {
	l.withWriteLock(func() {
		kept, expired := ns.exclusions.split(before)
		if len(expired) == 0 {
			return
		}
		if err = l.deleteExclusions(ns.name, expired); err == nil {
			rest := newExclusions(ns.exclusions.since, kept...)
			ns.change(func() { ns.exclusions = rest })
		}
	})
	return err
}

func (l *Ledger) deleteExclusions(namespace string, some []exclusion) error {
	keys := make([]string, len(some))
	for i, x := range some {
		keys[i] = x.key(namespace)
	}
	return l.deleteKeys(true, keys...)
}

// keysPerDeletion is about how many keys deleteEvents changes in one commit.
const keysPerDeletion = 500

// deleteEvents deletes, the oldest first, the events before a time that match.
func (l *Ledger) deleteEvents(ctx context.Context, ns *namespace, before int64, match func(event.Event) bool) error {
	for past := event.Position(""); ctx.Err() == nil; {
		var some []event.Event
		keys := 0
		err := l.scan(ns.name, past, before, func(e event.Event) error {
			if past = e.Position(); match(e) {
				some, keys = append(some, e), keys+1+len(indexKeys(e))
			}
			if keys >= keysPerDeletion {
				return store.Stop
			}
			return nil
		})
		if len(some) == 0 || err != nil {
			return err
		}
		l.withWriteLock(func() {
			b := l.newBatch()
			b.stageDeletion(some)
			err = b.write()
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// stageDeletion also takes the events out of the index entries that list them.
// The caller holds the write lock.
func (b *batch) stageDeletion(events []event.Event) {
	b.erase = true
	for _, e := range events {
		b.set(eventKey(e), nil)
	}
	done := map[string]bool{}
	for _, e := range events {
		for _, key := range indexKeys(e) {
			if done[key] {
				continue
			}
			done[key] = true
			left := slices.DeleteFunc(strings.Fields(string(b.get(key))), func(at string) bool { return b.get(eventPrefix(e.Namespace)+at) == nil })
			if b.set(key, nil); len(left) > 0 {
				b.set(key, []byte(strings.Join(left, " ")))
			}
		}
	}
}

// stageCheckpoint has a batch make a saved state the checkpoint, or delete the
// checkpoint if that is nil. Once it is written, the caller calls setCheckpoint.
func (b *batch) stageCheckpoint(namespace string, s *savedState) {
	b.set(namespacePrefix+namespace, []byte{})
	b.set(headerKey(namespace, snapshotKind), nil)
	if b.set(headerKey(namespace, checkpointKind), nil); s != nil {
		b.put(headerKey(namespace, checkpointKind), s)
	}
}

// setCheckpoint leaves the state as it is. The caller holds the write lock.
func (ns *namespace) setCheckpoint(s *savedState) {
	ns.change(func() { ns.checkpoint, ns.exclusions.since = s, max(ns.exclusions.since, s.since()) })
	ns.snapshot, ns.floor = nil, s.before()
}

// replaceCheckpoint switches to a checkpoint that was not folded from this log,
// and leaves the state stale.
func (l *Ledger) replaceCheckpoint(name string, s *savedState) (err error) {
	l.withWriteLock(func() {
		b := l.newBatch()
		b.stageCheckpoint(name, s)
		if err = b.write(); err == nil {
			ns := l.ensure(name)
			ns.setCheckpoint(s)
			ns.upkeep.outOfOrder.Add(1)
		}
	})
	if err != nil {
		return err
	}
	return l.sweepChunks(name, true)
}
