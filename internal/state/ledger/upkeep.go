package ledger

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"cadmas/internal/state/fold"
)

const (
	upkeepInterval = 250 * time.Millisecond
	retryInterval  = 10 * time.Second

	// snapshotEvents is the least number of events that is worth a snapshot. A
	// start reads about this many.
	snapshotEvents = 20_000
	// snapshotLag leaves the newest events out of a snapshot, so that a report
	// that is only a little late does not outdate it. In a fleet, a failover
	// holds events up for longer.
	snapshotLag      = 2 * time.Second
	fleetSnapshotLag = 30 * time.Second

	// After a fold, upkeep pauses for a multiple of the time that it took. The
	// long pause keeps a trickle of late events to a fiftieth of a core. Each
	// such event pays for refoldCredit of folding, so a flood of them shortens
	// the pause, down to the short one.
	shortPause   = 4
	longPause    = 50
	refoldCredit = time.Millisecond
	// fleetPause is the least pause between refolds in a fleet, where events
	// arrive slightly out of order all the time.
	fleetPause = 3 * time.Second
)

// schedule says what upkeep a namespace needs. Run reads it without the write lock.
type schedule struct {
	// outOfOrder counts the changes that the state does not show in their
	// place. The state is stale unless it is 0.
	outOfOrder atomic.Int64
	// awaited asks for the next refold without a pause.
	awaited atomic.Bool
	// unsaved counts the events that the next snapshot would add.
	unsaved atomic.Int64
	// lateness is the age of the last event that outdated a snapshot. It fades
	// with each snapshot.
	lateness atomic.Int64
	// erasureDue says that there may be something left of an erased conversation.
	erasureDue atomic.Bool
	// expiryDue is when to move the checkpoint next, in Unix nanoseconds.
	expiryDue atomic.Int64

	// These are guarded by the upkeep lock.
	refolded, saveAfter, retryAfter time.Time
	refoldTook                      time.Duration
}

func (s *schedule) isStale() bool { return s.outOfOrder.Load() > 0 }

// saved notes a snapshot that has added so many events.
func (s *schedule) saved(events int) {
	late := s.lateness.Load()
	s.lateness.Store(late / 4)
	if s.unsaved.Add(int64(-events)) < 0 || time.Duration(late) > fleetSnapshotLag {
		s.unsaved.Store(0) // the rest was left out on purpose
	}
}

// refoldPause returns how long after the last refold the next may start.
func (s *schedule) refoldPause() time.Duration {
	credit := time.Duration(s.outOfOrder.Load()) * refoldCredit
	return max(shortPause*s.refoldTook, longPause*(s.refoldTook-credit))
}

// Run refolds, saves snapshots and moves checkpoints until ctx ends.
func (l *Ledger) Run(ctx context.Context) {
	for tick := time.Tick(upkeepInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			l.withWriteLock(l.checkClock)
		case <-l.wake:
		}
		for ns := range l.allNamespaces() {
			if err := l.maintain(ctx, ns); err != nil && ctx.Err() == nil {
				l.opts.Log.Warn("upkeep of the event log failed and will be tried again", "namespace", ns.name, "error", err)
			}
		}
	}
}

// maintain does what is due for one namespace. If nothing is, it holds up no write.
func (l *Ledger) maintain(ctx context.Context, ns *namespace) (err error) {
	l.upkeepLock.Lock()
	defer l.upkeepLock.Unlock()
	s := &ns.upkeep
	if time.Now().Before(s.retryAfter) && !s.awaited.Load() {
		return nil
	}
	if s.erasureDue.Swap(false) {
		if err = l.finishErasures(ctx, ns); err != nil {
			s.erasureDue.Store(true)
		}
	}
	if l.isRefoldDue(s) {
		start := time.Now()
		err = errors.Join(err, l.refold(ctx, ns))
		s.refolded, s.refoldTook = time.Now(), time.Since(start)
	}
	if l.isSnapshotDue(ns) {
		start := time.Now()
		err = errors.Join(err, l.saveSnapshot(ctx, ns, l.Now().Add(-l.snapshotLag(s)).UnixNano()))
		s.saveAfter = time.Now().Add(snapshotLag + shortPause*time.Since(start))
	}
	if now := l.opts.Now(); now.UnixNano() >= s.expiryDue.Load() {
		s.expiryDue.Store(now.Truncate(l.step()).Add(l.step()).UnixNano())
		err = errors.Join(err, l.advanceCheckpoint(ctx, ns))
	}
	if err != nil {
		s.retryAfter = time.Now().Add(retryInterval)
	}
	return err
}

func (l *Ledger) isRefoldDue(s *schedule) bool {
	if !s.isStale() {
		return false
	}
	paused := time.Since(s.refolded)
	return s.awaited.Load() || paused >= s.refoldPause() && (!l.opts.Fleet || paused >= fleetPause)
}

func (l *Ledger) isSnapshotDue(ns *namespace) (due bool) {
	if unsaved := int(ns.upkeep.unsaved.Load()); unsaved >= snapshotEvents && time.Now().After(ns.upkeep.saveAfter) {
		l.View(ns.name, func(s *fold.State) { due = unsaved >= s.Cells() })
	}
	return due
}

// snapshotLag keeps a snapshot clear of events as late as those that came lately.
func (l *Ledger) snapshotLag(s *schedule) time.Duration {
	lag := min(2*time.Duration(s.lateness.Load()), l.opts.Horizon/2)
	if l.opts.Fleet {
		return max(lag, fleetSnapshotLag)
	}
	return max(lag, snapshotLag)
}

// Settled reports whether the namespace's state shows every event so far, in
// order. It waits for Run to see to that, until ctx ends.
func (l *Ledger) Settled(ctx context.Context, name string) bool {
	ns, done := l.namespace(name), make(chan struct{})
	if ns == nil {
		return true
	}
	l.withWriteLock(func() {
		// A fold that is under way may be a refold that has yet to be swapped in.
		if !ns.upkeep.isStale() && ns.folding == nil && !ns.upkeep.erasureDue.Load() {
			close(done)
			return
		}
		ns.waiting = append(ns.waiting, done)
		ns.upkeep.outOfOrder.Add(1)
		l.refoldNow(ns)
	})
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}

// refoldNow has Run refold a stale namespace without its usual pause.
func (l *Ledger) refoldNow(ns *namespace) {
	if ns.upkeep.isStale() {
		ns.upkeep.awaited.Store(true)
		signal(l.wake)
	}
}
