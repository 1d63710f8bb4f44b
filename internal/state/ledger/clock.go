package ledger

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"cadmas/internal/state/event"
)

const (
	// minClockSkew is how far the log must be ahead of the wall clock to use a clock of its own.
	minClockSkew = time.Second
	// maxClockSkew is the skew past which callers' times say nothing about an event's place.
	maxClockSkew = time.Minute
	// stepsPerHorizon is how often in one horizon the checkpoint moves.
	stepsPerHorizon = 24
)

// clock is a hybrid logical clock. It is stored with every commit.
type clock struct {
	Origin string `json:"origin"`
	Seq    uint64 `json:"seq"`
	Time   int64  `json:"time"`
}

// clockSkew is a time in the log that the wall clock had yet to reach, and the
// moment, on the monotonic clock, at which that was noticed.
type clockSkew struct{ log, noticed time.Time }

// openClock takes a new origin at every start. The store may be a backup or a
// copy, whose old origin has since stamped events that it does not know of.
// An origin begins with the time, so that events of one time stay in the order of their arrival.
func (l *Ledger) openClock() error {
	_, err := l.get(clockKey, &l.clock)
	l.checkClock()
	l.clock.Origin = fmt.Sprintf("%08x%s", l.Now().Unix(), strings.ToLower(rand.Text()[:8]))
	return err
}

// Now returns the time to compare with those of events. It is the wall clock's,
// unless that was set back behind the log. Then it goes on from the log's last
// time, so that outages still end and events still expire, and runs a little
// slow, so that the wall clock catches up.
func (l *Ledger) Now() time.Time {
	wall := l.opts.Now()
	if skew := l.clockSkew.Load(); skew != nil {
		if own := skew.log.Add(time.Since(skew.noticed) / 16 * 15); own.After(wall) {
			return own
		}
	}
	return wall
}

// checkClock notices a wall clock that has fallen behind the log. The caller
// holds the write lock.
func (l *Ledger) checkClock() {
	if last := time.Unix(0, l.clock.Time); last.Sub(l.Now()) > minClockSkew {
		l.clockSkew.Store(&clockSkew{last, time.Now()})
	}
}

// ClockErr says whether the log is far ahead of the wall clock.
func (l *Ledger) ClockErr() error {
	if l.clockSkew.Load() == nil {
		return nil
	}
	if ahead := l.Now().Sub(l.opts.Now()); ahead > maxClockSkew {
		return fmt.Errorf("the event log is %v ahead of the clock, so new outcomes are dated by the log; correct the clock or, if it is right, see docs/guides/operations.md",
			ahead.Round(time.Second))
	}
	return nil
}

func (l *Ledger) horizon() time.Time { return l.Now().Add(-l.opts.Horizon) }

func (l *Ledger) step() time.Duration { return l.opts.Horizon / stepsPerHorizon }

// floor returns the earliest time that a new event can have. It moves in steps,
// which are the same on every sidecar. ns may be nil. The caller holds the write lock.
func (l *Ledger) floor(ns *namespace) int64 {
	floor := l.horizon().Truncate(l.step()).UnixNano()
	if ns != nil {
		floor = max(floor, ns.floor)
	}
	return floor
}

// movedSpan is the length of the stretch above the floor into which earlier events are moved.
func (l *Ledger) movedSpan() int64 { return int64(min(l.step()/4, 200*time.Millisecond)) }

// tick returns a time later than any that the clock gave before. The caller holds the write lock.
func (l *Ledger) tick(ns *namespace) int64 {
	l.checkClock()
	l.clock.Time = max(l.Now().UnixNano(), l.clock.Time+1, l.floor(ns)+l.movedSpan())
	if ns != nil {
		l.clock.Time = max(l.clock.Time, ns.exclusions.since+1)
	}
	return l.clock.Time
}

// stamp gives a new event its id and its place. The caller holds the write lock.
func (l *Ledger) stamp(namespace string, e *event.Event) {
	ns := l.namespace(namespace)
	l.clock.Seq++
	e.Namespace, e.Origin, e.Seq, e.Recorded = namespace, l.clock.Origin, l.clock.Seq, l.tick(ns)
	if e.Time <= 0 || e.Time > e.Recorded || l.ClockErr() != nil {
		e.Time = e.Recorded
	}
	l.moveAbove(l.floor(ns), e)
}

// moveAbove moves an event that is too early for the log to just above the
// floor. There each nanosecond stands for a second of age, so that moved events
// are in the order of their own times, in whatever order they come.
func (l *Ledger) moveAbove(floor int64, e *event.Event) {
	span := l.movedSpan()
	if end := floor + span; e.Time < end {
		e.Occurred = e.At().UnixNano()
		e.Time = end - min(1+(end-e.Occurred)/int64(time.Second), span)
	}
}
