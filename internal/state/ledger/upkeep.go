package ledger

import (
	"context"
	"errors"
	"time"
)

const (
	// snapshotEvents is the least number of events that is worth a snapshot. A
	// start reads about this many.
	snapshotEvents = 20_000
	// snapshotLag leaves the newest events out of a snapshot, so that a report
	// that is only a little late does not outdate it.
	snapshotLag = 2 * time.Second
	// checkpointSteps is how often in one horizon the checkpoint moves.
	checkpointSteps = 24
	// restFactor keeps upkeep to a fifth of the time however much is asked of it.
	restFactor = 4
)

// Run refolds, snapshots and checkpoints until ctx ends.
func (l *Ledger) Run(ctx context.Context) {
	for tick := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-l.wake:
		}
		for _, name := range l.Namespaces() {
			if err := l.keep(ctx, l.namespace(name)); err != nil && ctx.Err() == nil {
				l.opts.Log.Warn("upkeep of the event log failed and will be tried again", "namespace", name, "error", err)
			}
		}
	}
}

// keep does what is due for one namespace.
func (l *Ledger) keep(ctx context.Context, ns *namespace) (err error) {
	l.upkeep.Lock()
	defer l.upkeep.Unlock()
	var stale, awaited, unsaved bool
	l.withTurn(func() {
		l.keepPace()
		stale, awaited = ns.stale, len(ns.waiting) > 0
		unsaved = ns.unsaved >= snapshotEvents && ns.unsaved >= ns.state.Cells()
	})
	start := time.Now()
	if start.Before(ns.restUntil) && !awaited {
		return nil
	}
	if stale {
		err = l.refold(ctx, ns)
	}
	if unsaved {
		err = errors.Join(err, l.saveSnapshot(ctx, ns, l.Now().Add(-l.snapshotLag()).UnixNano()))
	}
	if now := l.opts.Now(); now.After(ns.checkpointDue) && !l.opts.Fleet {
		ns.checkpointDue = now.Add(l.opts.Horizon / checkpointSteps)
		err = errors.Join(err, l.advanceCheckpoint(ctx, ns))
	}
	rest := restFactor * time.Since(start)
	if err != nil {
		rest += 10 * time.Second
	} else if unsaved {
		rest += snapshotLag
	}
	if stale && l.opts.Fleet {
		rest = max(rest, fleetRest)
	}
	ns.restUntil = time.Now().Add(rest)
	return err
}

func (l *Ledger) snapshotLag() time.Duration {
	if l.opts.Fleet {
		return fleetSnapshotLag
	}
	return snapshotLag
}

// Settled reports whether the namespace's state shows every event so far, in
// order. It waits for Run to see to that, until ctx ends.
func (l *Ledger) Settled(ctx context.Context, name string) bool {
	ns, done := l.namespace(name), make(chan struct{})
	if ns == nil {
		return true
	}
	l.withTurn(func() {
		// A fold that is under way may be a refold that has yet to be swapped in.
		if ns.stale = ns.stale || ns.meanwhile != nil; ns.stale {
			ns.waiting = append(ns.waiting, done)
		} else {
			close(done)
		}
	})
	select {
	case l.wake <- struct{}{}:
	default:
	}
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}
