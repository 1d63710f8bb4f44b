// Package fleet makes sidecars learn as one, through JetStream.
//
// Each sidecar's own log is the truth. It sends its events to a stream, and
// stores what it reads there unless it has it already, so sending or reading
// twice is harmless. That is the whole of recovery: after any failure a session
// ends, and the next starts from what is on disk.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"cadmas/internal/broker"
	"cadmas/internal/service"
	"cadmas/internal/state/store"
	"cadmas/internal/telemetry"
)

const (
	// messageBytes is about the most that goes into one message or one commit.
	messageBytes = 256 << 10
	// drainTimeout is how long a sidecar that is told to stop goes on sending.
	drainTimeout = 5 * time.Second
	minBackoff   = 200 * time.Millisecond
	maxBackoff   = 3 * time.Second
)

// Parts are what a sidecar joins its fleet with.
type Parts struct {
	Broker *broker.Broker
	// Prefix starts the names of subjects and streams.
	Prefix  string
	Service *service.Service
	// History is the store of decisions, which also keeps how far they have been read.
	History store.KV
	// Replace lets the namespaces that the sidecar imported while it ran alone
	// replace the fleet's when it joins.
	Replace bool
	Metrics *telemetry.Metrics
	Log     *slog.Logger
}

// Fleet is one sidecar's link to the others. Nothing that it does holds up a request.
type Fleet struct {
	Parts
	member    service.Member
	js        jetstream.JetStream
	decisions *decisionQueue
	status    *status
}

// New starts to collect the service's decisions. Run does the rest.
func New(p Parts) (*Fleet, error) {
	js, err := jetstream.New(p.Broker.Conn)
	if err != nil {
		return nil, err
	}
	f := &Fleet{Parts: p, member: p.Service.Member(), js: js, decisions: newDecisionQueue(p.Service), status: newStatus()}
	f.publishMetrics()
	return f, nil
}

// Run keeps the sidecar in step until ctx ends, and then sends what is left if
// it can, since the disk may go with the process.
func (f *Fleet) Run(ctx context.Context) {
	stop := f.start(context.WithoutCancel(ctx))
	<-ctx.Done()

	for deadline := time.Now().Add(drainTimeout); time.Now().Before(deadline) && f.Broker.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if waiting, _ := f.member.Pending.Waiting(); waiting+f.member.Unsent() == 0 && f.decisions.idle() {
			break
		}
	}
	stop()
	if unsent := f.member.Unsent(); unsent > 0 {
		f.Log.Warn("some events have not reached the fleet; the next start on this data folder sends them", "events", unsent)
	}
}

// start runs the sidecar's part in the fleet until stop is called, which waits for it to end.
func (f *Fleet) start(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var all sync.WaitGroup
	all.Go(func() { f.keepRunning(ctx, eventsPart, f.exchangeEvents) })
	all.Go(func() { f.keepRunning(ctx, decisionsPart, f.exchangeDecisions) })
	all.Go(func() { f.member.Pending.Run(ctx) })
	return func() { cancel(); all.Wait() }
}

// keepRunning runs one session after another until ctx ends.
func (f *Fleet) keepRunning(ctx context.Context, part string, run func(*session) error) {
	pauses := backoff.ExponentialBackOff{InitialInterval: minBackoff, MaxInterval: maxBackoff, Multiplier: 2, RandomizationFactor: 0.5}
	for ctx.Err() == nil {
		started, err := time.Now(), f.Broker.Err()
		if err == nil {
			err = f.runSession(ctx, run)
		}
		if f.Broker.Err() != nil || time.Since(started) > maxBackoff {
			pauses.Reset() // only sessions that fail at once are a load on the servers
		}
		f.report(ctx, part, err, "out of step with the fleet; routing goes on, and the sidecar keeps trying")
		select {
		case <-ctx.Done():
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

// session lasts until its first failure, or until the connection is lost.
type session struct {
	ctx   context.Context
	fail  context.CancelCauseFunc
	tasks sync.WaitGroup
}

func (f *Fleet) runSession(ctx context.Context, run func(*session) error) error {
	s := &session{}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	lost := f.Broker.Conn.StatusChanged(nats.RECONNECTING, nats.DISCONNECTED, nats.CLOSED)
	defer f.Broker.Conn.RemoveStatusListener(lost)
	s.start(func() error {
		select {
		case <-lost:
			return nats.ErrDisconnected
		case <-s.ctx.Done():
			return nil
		}
	})
	s.fail(run(s))
	s.tasks.Wait()
	return context.Cause(s.ctx)
}

// start runs a task, whose end is the session's.
func (s *session) start(task func() error) { s.tasks.Go(func() { s.fail(task()) }) }

// trySend wakes a task, unless it has been woken already or is at work.
func trySend[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// explain adds to an error what an operator can do about it.
func explain(err error) error {
	const createThem = "create the streams yourself, as docs/guides/fleet.md shows"
	switch code := errorCode(err); {
	case code == maxBytesRequired:
		return fmt.Errorf("%w; only you can choose that limit, so %s", err, createThem)
	case code == noPeers, code == insufficientResources:
		return fmt.Errorf("%w; the streams need %d JetStream servers with free space, so start more or, for fewer replicas, %s", err, replicas, createThem)
	case code == notStored, code == accountFull:
		return fmt.Errorf("%w; if the stream or its account is full, raise its limit, and nothing will be lost", err)
	case errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount), errors.Is(err, nats.ErrNoResponders):
		return fmt.Errorf("%w; check that the servers run JetStream (nats-server -js) and that this account may use it", err)
	case errors.Is(err, nats.ErrMaxPayload):
		return fmt.Errorf("%w; raise the servers' max_payload", err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%w; JetStream does not answer, as when most of its servers are down or a permission is missing", err)
	}
	return err
}
