package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"cadmas/internal/contract"
)

// The parts that can fail apart from each other.
const (
	eventsPart      = "events"
	decisionsPart   = "decisions"
	checkpointsPart = "checkpoints"
	erasurePart     = "erasure"
)

// tolerance is the lag, and the error of the clock, that /readyz lets pass.
const tolerance = 30 * time.Second

var errJoining = errors.New("the sidecar has yet to join its fleet")

type status struct {
	mu       sync.Mutex
	failures map[string]error
	unread   uint64
	// complete is the time up to which the stream is known to have been read.
	complete time.Time
	// skew is how far this machine's clock is ahead of the servers'.
	skew time.Duration
}

func newStatus() *status {
	return &status{failures: map[string]error{eventsPart: errJoining, decisionsPart: errJoining}, complete: time.Now()}
}

// report notes how a part has fared, and warns of a failure that is news.
func (f *Fleet) report(ctx context.Context, part string, err error, warning string) {
	if ctx.Err() != nil {
		return
	}
	s, err := f.status, explain(err)
	s.mu.Lock()
	earlier := s.failures[part]
	s.failures[part] = err
	s.mu.Unlock()
	if err != nil && (earlier == nil || earlier.Error() != err.Error()) {
		f.Log.Warn(warning, "part", part, "error", err)
	}
}

// recover reports whether the part had failed.
func (s *status) recover(part string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer delete(s.failures, part)
	return s.failures[part] != nil
}

// read takes the servers' time, or the zero time if that is not known.
func (s *status) read(unread uint64, complete time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unread = unread; !complete.IsZero() {
		s.complete = complete.Add(s.skew)
	}
}

func (s *status) clock(servers time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.skew = time.Since(servers)
}

// Status says how far the sidecar is from the rest of its fleet.
func (f *Fleet) Status() *contract.Fleet {
	waiting, _ := f.member.Pending.Waiting()
	s := f.status
	s.mu.Lock()
	defer s.mu.Unlock()
	report := &contract.Fleet{UnreadMessages: s.unread, UnsentEvents: f.member.Unsent(), WaitingOutcomes: waiting}
	if s.unread > 0 || s.failures[eventsPart] != nil {
		report.LagSeconds = max(time.Since(s.complete), time.Millisecond).Round(time.Millisecond).Seconds()
	}
	return report
}

// Err returns why the sidecar is out of step, or nil.
func (f *Fleet) Err() error {
	lag := f.Status().LagSeconds
	s := f.status
	s.mu.Lock()
	defer s.mu.Unlock()
	switch err := cmp.Or(s.failures[eventsPart], s.failures[decisionsPart], s.failures[checkpointsPart], s.failures[erasurePart]); {
	case err != nil:
		return err
	case s.skew.Abs() > tolerance:
		return fmt.Errorf("the clock differs by %v from the NATS servers'; correct it, since clocks order the fleet's events", s.skew.Abs().Round(time.Second))
	case lag > tolerance.Seconds():
		return fmt.Errorf("the sidecar is %.0f s behind its fleet, and is catching up", lag)
	}
	return nil
}

func (f *Fleet) publishMetrics() {
	gauge := func(name, help string, read func(*contract.Fleet) float64) {
		f.Metrics.Gauge("cadmas_fleet_"+name, help, nil, func() float64 { return read(f.Status()) })
	}
	gauge("lag_seconds", "For how long the sidecar may have missed what the others learned; 0 when it is in step.",
		func(s *contract.Fleet) float64 { return s.LagSeconds })
	gauge("unread_messages", "Messages in the fleet's stream that the sidecar has yet to read.",
		func(s *contract.Fleet) float64 { return float64(s.UnreadMessages) })
	gauge("unsent_events", "Events that are on this disk and not known to be in the fleet's stream.",
		func(s *contract.Fleet) float64 { return float64(s.UnsentEvents) })
	gauge("waiting_outcomes", "Outcomes that wait for their decision to arrive.",
		func(s *contract.Fleet) float64 { return float64(s.WaitingOutcomes) })
	f.Metrics.Counter("cadmas_fleet_refused_outcomes_total", "Outcomes that waited, and were then refused or expired.", func() float64 {
		_, dropped := f.member.Pending.Waiting()
		return float64(dropped)
	})
	f.Metrics.Counter("cadmas_fleet_dropped_decisions_total", "Decisions that the fleet's stream could not take in time.", func() float64 {
		return float64(f.decisions.droppedCount())
	})
}
