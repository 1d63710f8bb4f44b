package ledger

import (
	"fmt"
	"time"
)

const (
	// leastLead is how far the log must be ahead of the wall clock to keep time by itself.
	leastLead = time.Second
	// wideLead is the lead at which callers' times say nothing about an event's place.
	wideLead = time.Minute
)

// lead is a time in the log that the wall clock had yet to reach, and the
// moment, on the monotonic clock, at which that was noticed.
type lead struct{ log, noticed time.Time }

// Now returns the time to compare with those of events. It is the wall clock's,
// unless that was set back behind the log. Then it goes on from the log's last
// time, so that outages still end and events still expire, and runs a little
// slow, so that the wall clock catches up.
func (l *Ledger) Now() time.Time {
	wall := l.opts.Now()
	if lead := l.lead.Load(); lead != nil {
		if own := lead.log.Add(time.Since(lead.noticed) / 16 * 15); own.After(wall) {
			return own
		}
	}
	return wall
}

// keepPace notices a wall clock that has fallen behind the log. It needs the turn.
func (l *Ledger) keepPace() {
	if last := time.Unix(0, l.clock.Time); last.Sub(l.Now()) > leastLead {
		l.lead.Store(&lead{last, time.Now()})
	}
}

// ClockErr says whether the log is far ahead of the wall clock.
func (l *Ledger) ClockErr() error {
	if l.lead.Load() == nil {
		return nil
	}
	if ahead := l.Now().Sub(l.opts.Now()); ahead > wideLead {
		return fmt.Errorf("the event log is %v ahead of the clock, so new outcomes are dated by the log; correct the clock or, if it is right, see docs/guides/operations.md",
			ahead.Round(time.Second))
	}
	return nil
}
