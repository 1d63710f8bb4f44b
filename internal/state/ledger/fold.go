package ledger

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	json "github.com/go-json-experiment/json/v1" // it reads twice as fast as the standard library
	"golang.org/x/sync/errgroup"

	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

const endOfTime = math.MaxInt64

// A fold decodes up to readAhead runs of runLength events before it needs them.
const (
	readAhead = 128
	runLength = 256
)

// foldJob is a namespace as it stood at one moment, so that it can be folded
// without the write lock.
type foldJob struct {
	namespace  string
	base       *savedState
	before     int64
	exclusions []exclusion
	since      int64

	// arrivals collects, under the write lock, the events that are committed
	// during the fold. passOver has their positions before the store does.
	arrivals []event.Event
	passOver sync.Map
}

// newFoldJob describes the fold of the events before a time onto a saved state.
// The caller holds the write lock, and sets ns.folding to the job if it releases that.
func (ns *namespace) newFoldJob(base *savedState, before int64) *foldJob {
	x := ns.exclusions
	return &foldJob{namespace: ns.name, base: base.asOf(x.since), before: before, exclusions: x.all, since: x.since}
}

// fold returns the job's state, and how many events it read. Decoding those is
// half of the work, and so of a start, and runs beside the rest.
func (l *Ledger) fold(ctx context.Context, job *foldJob) (state *fold.State, events int, err error) {
	runs := make(chan []event.Event, readAhead)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(runs)
		return l.readRuns(ctx, job, runs)
	})
	group.Go(func() (err error) {
		if state, err = l.readState(job.namespace, job.base); err != nil {
			return err
		}
		excluded := newExclusions(job.since, job.exclusions...)
		for run := range runs {
			events += len(run)
			for _, e := range run {
				if _, isNew := job.passOver.Load(string(e.Position())); !isNew && excluded.standing(e) == counts {
					l.apply(state, e)
				}
			}
		}
		return nil
	})
	err = group.Wait()
	return state, events, err
}

func (l *Ledger) readRuns(ctx context.Context, job *foldJob, runs chan<- []event.Event) error {
	var run []event.Event
	send := func() error {
		select {
		case runs <- run:
			run = nil
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	err := l.scan(job.namespace, event.JustBefore(job.base.before()), job.before, func(e event.Event) error {
		if run = append(run, e); len(run) < runLength {
			return nil
		}
		return send()
	})
	if err != nil {
		return err
	}
	return send()
}

// scan visits in order a namespace's events past a position and before a time.
func (l *Ledger) scan(namespace string, past event.Position, before int64, visit func(event.Event) error) error {
	prefix := eventPrefix(namespace)
	end := prefix + string(event.JustBefore(before))
	return l.kv.Scan(store.Range{Prefix: prefix, Past: prefix + string(past)}, func(key string, value []byte) error {
		if key > end {
			return store.Stop
		}
		var e event.Event
		if err := json.Unmarshal(value, &e); err != nil {
			return fmt.Errorf("read event %q: %w", key, err)
		}
		return visit(e)
	})
}

// refold replaces a stale state with one that was folded in order. The caller
// holds the upkeep lock.
func (l *Ledger) refold(ctx context.Context, ns *namespace) error {
	var job *foldJob
	var waiting []chan struct{}
	l.withWriteLock(func() {
		job = ns.newFoldJob(l.latestSaved(ns), endOfTime)
		ns.folding, waiting, ns.waiting = job, ns.waiting, nil
		ns.upkeep.outOfOrder.Store(0)
		ns.upkeep.awaited.Store(false)
	})
	state, events, err := l.fold(ctx, job)
	l.withWriteLock(func() {
		if ns.folding = nil; err != nil {
			ns.waiting = append(ns.waiting, waiting...)
			ns.upkeep.outOfOrder.Add(1)
			return
		}
		for _, e := range job.arrivals {
			if e.Reach() < state.Head {
				ns.upkeep.outOfOrder.CompareAndSwap(0, 1)
			}
			l.applyOnArrival(ns, state, e)
		}
		l.setState(ns, state)
		if ns.snapshot == nil {
			ns.upkeep.unsaved.Store(int64(events + len(job.arrivals)))
		}
		for _, done := range waiting {
			close(done)
		}
	})
	return err
}

// saveSnapshot stores the fold of the events before a time. It folds them anew
// rather than copy the live state, so that no handoff waits for it. The caller
// holds the upkeep lock.
func (l *Ledger) saveSnapshot(ctx context.Context, ns *namespace, before int64) error {
	var job *foldJob
	l.withWriteLock(func() {
		base := l.latestSaved(ns)
		job = ns.newFoldJob(base, max(before, base.before()))
		ns.folding = job
	})
	return l.save(ctx, ns, snapshotKind, job, func(s *savedState, events int) {
		ns.snapshot = s
		ns.upkeep.saved(events)
	})
}

// save folds and stores the job that is under way. Unless an event has outdated
// the result, it calls adopt with the write lock held.
func (l *Ledger) save(ctx context.Context, ns *namespace, kind string, job *foldJob, adopt func(s *savedState, events int)) error {
	var saved *savedState
	state, events, err := l.fold(ctx, job)
	if err == nil {
		saved, err = l.writeChunks(ns.name, state)
	}
	l.withWriteLock(func() {
		if ns.folding = nil; err != nil {
			return
		}
		saved.Before, saved.Since = job.before, job.since
		if slices.ContainsFunc(job.arrivals, saved.isAlteredBy) {
			return
		}
		b := l.newBatch()
		b.put(headerKey(ns.name, kind), saved)
		if err = b.write(); err == nil {
			adopt(saved, events)
		}
	})
	if err != nil {
		return err
	}
	return l.sweepChunks(ns.name, kind == checkpointKind)
}
