// Package service is the sidecar without its transports. It checks each request and
// passes it inwards: to route, which decides, to watch, which reads conversations,
// to learn, which takes outcomes, and to query and admin. HTTP, NATS, replays and
// simulations all go through it, so that a benchmark measures the product.
//
// Its methods are safe for concurrent use. An error that is the caller's to mend
// is a [contract.Problem], and means that nothing changed.
package service

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/internal/encoder"
	"cadmas/internal/service/admin"
	"cadmas/internal/service/job"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/learn"
	"cadmas/internal/service/notify"
	"cadmas/internal/service/query"
	"cadmas/internal/service/rollout"
	"cadmas/internal/service/route"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/store"
	"cadmas/internal/team/planner"
	"cadmas/internal/telemetry"
	"cadmas/plugins/sdk"
)

// Options are the parts that a service works with. Each has a default.
type Options struct {
	// Tagger defaults to the default rules, in this process.
	Tagger sdk.Tagger
	// Planner defaults to one with no trained model.
	Planner *planner.Planner
	// Judges grade results, by name. Without any, results are refused.
	Judges map[string]judging.Judge
	// Fleet makes the service a [Member].
	Fleet bool
	// Seed makes the random choices repeatable, unless it is zero.
	Seed    uint64
	Tracing trace.TracerProvider
	Metrics *telemetry.Metrics
	Log     *slog.Logger
	Now     func() time.Time
}

// Service is the sidecar without its transports.
type Service struct {
	*query.Reader
	*admin.Admin
	router  *route.Router
	learner *learn.Learner
	watcher *watch.Watcher
	rollout *rollout.Rollout

	jobs     job.Index
	planner  *planner.Planner
	embedder *encoder.Live
	hub      *notify.Hub
	spans    spans.Tracer
	metrics  *telemetry.Metrics
	log      *slog.Logger
	now      func() time.Time
	// wrongTurnsIn holds the namespaces that have had one since they were searched for surges.
	wrongTurnsIn sync.Map
}

// InMemory returns a service that keeps nothing on disk. It needs Run only for
// retractions and late reports.
func InMemory(settings Settings, opts Options) (*Service, error) {
	return New(settings, store.Memory(), store.Memory(), opts)
}

// flushEvery is how often new sessions are counted for the lift.
const flushEvery = time.Second

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { s.jobs.Ledger.Run(ctx) })
	loops.Go(func() { s.learner.Run(ctx) })
	loops.Go(s.finishErasures)
	loops.Go(func() { s.readConversations(ctx) })
	loops.Go(func() { s.alertSurges(ctx) })
	for tick := time.Tick(flushEvery); ; {
		select {
		case <-ctx.Done():
			s.rollout.Flush()
			return
		case <-tick:
			s.rollout.Flush()
		}
	}
}

// RunJudges grades queued results until ctx ends. The rest stay on disk.
func (s *Service) RunJudges(ctx context.Context) { s.learner.RunJudges(ctx) }

// Subscribe adds a subscriber.
func (s *Service) Subscribe(sub notify.Subscriber) { s.hub.Subscribe(sub) }

// Traced reports whether spans go anywhere.
func (s *Service) Traced() bool { return s.spans.On }

// Err returns why the last write to the event log failed, or nil.
func (s *Service) Err() error { return s.jobs.Ledger.Err() }

// ClockErr says whether the event log is far ahead of the clock.
func (s *Service) ClockErr() error { return s.jobs.Ledger.ClockErr() }

// JudgesErr names the judges that are down or failed on their last result.
func (s *Service) JudgesErr() error { return s.learner.Results.Err() }

// EmbeddingsErr says why embeddings are not arriving, for triage or for the team model.
func (s *Service) EmbeddingsErr() error { return cmp.Or(s.embedder.Err(), s.planner.EncoderErr()) }
