package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

const endOfTime = math.MaxInt64

// foldJob is all that a fold needs, copied so that it runs without a lock.
type foldJob struct {
	namespace  string
	base       *image
	exclusions []exclusion
	// arrivals holds the positions of the events that came after the job was made.
	arrivals *sync.Map
	before   int64
}

// base returns the latest image that a fold can start from, or nil.
func (l *Ledger) base(ns *namespace) *image {
	if s := ns.snapshot; s != nil && s.Rules == l.opts.Rules && (ns.checkpoint == nil || s.Before >= ns.checkpoint.Before) {
		return s
	}
	return ns.checkpoint
}

// beginFold needs the turn. The caller ends the fold by setting ns.meanwhile to nil.
func (l *Ledger) beginFold(ns *namespace, base *image, before int64) foldJob {
	ns.meanwhile, ns.arrivals = []event.Event{}, &sync.Map{}
	return foldJob{ns.name, base, ns.exclusions.all, ns.arrivals, before}
}

// A fold decodes up to readAhead runs of runLength events before it needs them.
const (
	readAhead = 128
	runLength = 256
)

// fold returns the job's state, and how many events it read. Decoding those is
// half of the work, and so of a start, and runs beside the rest.
func (l *Ledger) fold(ctx context.Context, job foldJob) (state *fold.State, events int, err error) {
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
		excluded := newExclusions(job.exclusions...)
		for run := range runs {
			events += len(run)
			for _, e := range run {
				if _, late := job.arrivals.Load(string(e.Position())); !late && excluded.standing(e) == counts {
					state.Apply(e)
				}
			}
		}
		return nil
	})
	err = group.Wait()
	return state, events, err
}

func (l *Ledger) readRuns(ctx context.Context, job foldJob, runs chan<- []event.Event) error {
	var from event.Position
	if job.base != nil {
		from = event.JustBefore(job.base.Before)
	}
	var run []event.Event
	send := func() error {
		select {
		case runs <- run:
			run = nil
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	err := l.scan(eventPrefix(job.namespace), from, job.before, func(e event.Event) error {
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

// scan visits in order the events under a prefix, past a position and before a time.
func (l *Ledger) scan(prefix string, past event.Position, before int64, visit func(event.Event) error) error {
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

// refold replaces a stale state with one that was folded in order.
func (l *Ledger) refold(ctx context.Context, ns *namespace) error {
	var job foldJob
	var waiting []chan struct{}
	l.withTurn(func() {
		job = l.beginFold(ns, l.base(ns), endOfTime)
		ns.stale, waiting, ns.waiting = false, ns.waiting, nil
	})
	state, events, err := l.fold(ctx, job)
	l.withTurn(func() {
		defer func() { ns.meanwhile = nil }()
		if err != nil {
			ns.stale, ns.waiting = true, append(ns.waiting, waiting...)
			return
		}
		// If one of these is out of order, absorb has marked the namespace again.
		for _, e := range ns.meanwhile {
			if ns.exclusions.standing(e) == counts {
				state.Apply(e)
			}
		}
		l.cells.Add(int64(state.Cells() - ns.state.Cells()))
		ns.mu.Lock()
		ns.state, ns.unsaved = state, events+len(ns.meanwhile)
		ns.mu.Unlock()
		for _, done := range waiting {
			close(done)
		}
	})
	return err
}

// saveSnapshot stores the fold of the events before a time. It folds them anew
// rather than copy the live state, so that no handoff waits for it.
func (l *Ledger) saveSnapshot(ctx context.Context, ns *namespace, before int64) error {
	var job foldJob
	l.withTurn(func() {
		base := l.base(ns)
		if base != nil {
			before = max(before, base.Before)
		}
		job = l.beginFold(ns, base, before)
	})
	return l.saveImage(ctx, ns, snapshotKind, job, func(im *image, events int) {
		ns.snapshot, ns.unsaved = im, max(ns.unsaved-events, 0)
	})
}

// saveImage folds and stores a job, and calls adopt with the turn held unless an
// event has outdated the result.
func (l *Ledger) saveImage(ctx context.Context, ns *namespace, kind string, job foldJob, adopt func(im *image, events int)) error {
	var im *image
	state, events, err := l.fold(ctx, job)
	if err == nil {
		im, err = l.writeChunks(ns.name, state, job.before)
	}
	var keep []*image
	l.withTurn(func() {
		if err == nil && !slices.ContainsFunc(ns.meanwhile, im.covers) {
			b := newBatch()
			b.put(imageKey(ns.name, kind), im)
			if err = b.write(l.kv); err == nil {
				adopt(im, events)
			}
		}
		ns.meanwhile, keep = nil, []*image{ns.checkpoint, ns.snapshot}
	})
	if err != nil {
		return err
	}
	return l.sweepChunks(ns.name, keep...)
}
