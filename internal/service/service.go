// Package service tags, decides, records and learns. HTTP, replays and
// simulations all go through it, so that a benchmark measures the product.
//
// Its methods are safe for concurrent use. An error that is the caller's to mend
// is a [contract.Problem], and means that nothing changed.
package service

import (
	"cmp"
	"context"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"cadmas/core"
	"cadmas/core/mask"
	"cadmas/internal/contract"
	"cadmas/internal/encoder"
	"cadmas/internal/service/job"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/query"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
	"cadmas/internal/state/store"
	"cadmas/internal/team/planner"
	"cadmas/internal/telemetry"
	"cadmas/plugins/sdk"
	regextagger "cadmas/plugins/tagger-regex"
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

	settings Settings
	policy   core.Policy
	assessor core.Policy
	tagger   sdk.Tagger
	fallback sdk.Tagger
	planner  *planner.Planner
	masker   mask.Masker
	embedder *encoder.Live
	tracer   trace.Tracer
	// tracing says that spans go somewhere.
	tracing bool
	inFleet bool
	metrics *telemetry.Metrics
	log     *slog.Logger
	now     func() time.Time
	rng     *rand.Rand

	ledger      *ledger.Ledger
	history     *history.History
	sessions    *sessions
	open        *openDecisions
	locks       *keyLocks
	subscribers subscribers
	jobs        job.Index
	watcher     *watch.Watcher
	ids         decisionIDs
	peers       peers
	results     *judging.Queue
	// reviews holds the retractions that beliefs were slow to show.
	reviews     chan func(context.Context)
	newSessions sessionQueue
	silence     silence
	// wrongTurnsIn holds the namespaces that have had one since they were searched for surges.
	wrongTurnsIn sync.Map
}

// New returns a service on two stores: one for events, which syncs its writes,
// and one for decisions, whose writes must not wait.
func New(settings Settings, events, decisions store.KV, opts Options) (*Service, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	s := &Service{
		settings: settings,
		fallback: regextagger.Default(),
		tracer:   cmp.Or[trace.TracerProvider](opts.Tracing, noop.NewTracerProvider()).Tracer("cadmas"),
		log:      cmp.Or(opts.Log, slog.New(slog.DiscardHandler)),
		metrics:  opts.Metrics,
		inFleet:  opts.Fleet,
		now:      time.Now,
		rng:      rand.New(&sharedSource{pcg: rand.NewPCG(cmp.Or(opts.Seed, rand.Uint64()), 0)}),
		sessions: newSessions(),
		open:     newOpenDecisions(),
		locks:    newKeyLocks(),
		peers:    noPeers{},
		reviews:  make(chan func(context.Context), maxReviews),
	}
	_, untraced := opts.Tracing.(noop.TracerProvider)
	s.tracing = opts.Tracing != nil && !untraced
	s.masker, _ = mask.New(settings.Mask) // they are valid
	if s.tagger = opts.Tagger; s.tagger == nil {
		s.tagger = s.fallback
	}
	if s.planner = opts.Planner; s.planner == nil {
		s.planner = planner.Untrained()
	}
	if opts.Now != nil {
		s.now = opts.Now
	}
	s.embedder = encoder.NewLive(settings.Triage.Encoder.Settings, settings.Triage.Encoder.Timeout, s.log)
	s.history = history.New(decisions, settings.Retention, s.now)

	var err error
	if s.results, err = judging.Open(events, opts.Judges, settings.Retention, s.log); err != nil {
		return nil, err
	}
	if s.policy, err = settings.policy(settings.Policy); err != nil {
		return nil, err
	}
	if s.assessor, err = settings.policy(assessingPolicy); err != nil {
		return nil, err
	}
	s.ledger, err = ledger.Open(events, ledger.Options{
		Rules: fold.Rules{
			Local:         settings.Learning.Beliefs == localBeliefs,
			FirstOutage:   settings.Outage.First,
			LongestOutage: longestOutage,
		},
		Horizon: settings.Retention,
		Now:     s.now,
		Log:     s.log,
		Fleet:   opts.Fleet,
	})
	if err == nil && opts.Fleet {
		s.peers, err = newMember(s, events)
	}
	if err != nil {
		return nil, err
	}
	s.jobs = job.Index{Ledger: s.ledger, History: s.history}
	s.watcher = s.newWatcher()
	s.Reader = query.New(s.jobs, s.belief, s.controls)
	s.publish()
	return s, nil
}

// InMemory returns a service that keeps nothing on disk. It needs Run only for
// retractions and late reports.
func InMemory(settings Settings, opts Options) (*Service, error) {
	return New(settings, store.Memory(), store.Memory(), opts)
}

// Run does the background work until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { s.ledger.Run(ctx) })
	loops.Go(s.finishErasures)
	loops.Go(func() { s.readConversations(ctx) })
	loops.Go(func() { s.alertSurges(ctx) })
	for tick := time.Tick(sessionsEvery); ; {
		select {
		case <-ctx.Done():
			s.storeSessions()
			return
		case <-tick:
			s.storeSessions()
		case review := <-s.reviews:
			review(ctx)
		}
	}
}

// Traced reports whether spans go anywhere.
func (s *Service) Traced() bool { return s.tracing }

// Err returns why the last write to the event log failed, or nil.
func (s *Service) Err() error { return s.ledger.Err() }

// ClockErr says whether the event log is far ahead of the clock.
func (s *Service) ClockErr() error { return s.ledger.ClockErr() }

func namespaceOf(given string) string { return cmp.Or(given, contract.DefaultNamespace) }

// sharedSource lets goroutines share one seeded generator.
type sharedSource struct {
	mu  sync.Mutex
	pcg *rand.PCG
}

func (s *sharedSource) Uint64() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pcg.Uint64()
}
