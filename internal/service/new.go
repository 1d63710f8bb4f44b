package service

import (
	"cmp"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"cadmas/core/mask"
	"cadmas/internal/encoder"
	"cadmas/internal/service/admin"
	"cadmas/internal/service/belief"
	"cadmas/internal/service/job"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/learn"
	"cadmas/internal/service/notify"
	"cadmas/internal/service/pending"
	"cadmas/internal/service/privacy"
	"cadmas/internal/service/query"
	"cadmas/internal/service/rollout"
	"cadmas/internal/service/route"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/tagging"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
	"cadmas/internal/state/store"
	"cadmas/internal/team/planner"
	regextagger "cadmas/plugins/tagger-regex"
)

// New returns a service on two stores: one for events, which syncs its writes,
// and one for decisions, whose writes must not wait.
func New(settings Settings, events, decisions store.KV, opts Options) (*Service, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	opts = opts.withDefaults()
	results, err := judging.Open(events, opts.Judges, settings.Retention, opts.Log)
	if err != nil {
		return nil, err
	}
	log, err := ledger.Open(events, ledger.Options{
		Rules:   fold.Rules{Local: settings.Learning.Beliefs == localBeliefs, FirstOutage: settings.Outage.First, LongestOutage: longestOutage},
		Horizon: settings.Retention, Now: opts.Now, Log: opts.Log, Fleet: opts.Fleet,
	})
	if err != nil {
		return nil, err
	}
	_, untraced := opts.Tracing.(noop.TracerProvider)
	s := &Service{
		jobs:     job.Index{Ledger: log, History: history.New(decisions, settings.Retention, opts.Now), Open: job.NewOpen(), Fleet: opts.Fleet, Log: opts.Log},
		planner:  opts.Planner,
		embedder: encoder.NewLive(settings.Triage.Encoder.Settings, settings.Triage.Encoder.Timeout, opts.Log),
		hub:      &notify.Hub{Metrics: opts.Metrics, Log: opts.Log, Now: opts.Now},
		spans:    spans.Tracer{Tracer: opts.Tracing.Tracer("cadmas"), On: !untraced, Text: settings.TraceText, Retention: settings.Retention},
		metrics:  opts.Metrics,
		log:      opts.Log,
		now:      opts.Now,
	}
	s.assemble(settings, opts, results)
	if opts.Fleet {
		if err := s.learner.JoinFleet(events, func(r pending.Ref) bool { _, found := s.Member().Recall(r); return found }); err != nil {
			return nil, err
		}
	}
	s.publish()
	return s, nil
}

func (o Options) withDefaults() Options {
	o.Tracing = cmp.Or[trace.TracerProvider](o.Tracing, noop.NewTracerProvider())
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Tagger == nil {
		o.Tagger = regextagger.Default()
	}
	if o.Planner == nil {
		o.Planner = planner.Untrained()
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}

// assemble makes the parts that do the work. The settings are valid.
func (s *Service) assemble(settings Settings, opts Options, results *judging.Queue) {
	model := func(name string) belief.Model {
		policy, _ := settings.policy(name)
		return belief.Model{Policy: policy, Planner: s.planner, Kappa: settings.Learning.Kappa}
	}
	beliefs := model(settings.Policy)
	masker, _ := mask.New(settings.Mask)
	filter := privacy.Filter{Masker: masker, StoreText: settings.StoreText, StoreAgentText: settings.StoreAgentText}
	tagger := tagging.Tagger{Plugin: opts.Tagger, StoreText: settings.StoreText, Ledger: s.jobs.Ledger, Spans: s.spans, Metrics: s.metrics, Log: s.log}
	if settings.Triage.Encoder.URL != "" {
		tagger.Embedder = s.embedder
	}

	s.rollout = &rollout.Rollout{Ledger: s.jobs.Ledger, Mode: settings.Mode, Hub: s.hub, Log: s.log}
	s.router = route.New(route.Parts{
		Jobs: s.jobs, Tagger: tagger, Beliefs: beliefs, Planner: s.planner, Rollout: s.rollout, Privacy: filter,
		Spans: s.spans, Hub: s.hub, Metrics: s.metrics, Log: s.log, Now: s.now,
		SuccessValue: settings.SuccessValue, MinConfidence: settings.Triage.MinConfidence, Judged: results.HasJudges(),
	}, opts.Seed)
	// The reader and triage feed each other.
	s.watcher = watch.New(watch.Parts{
		Jobs: s.jobs, Privacy: filter, Retention: settings.Retention, Now: s.now,
		Features: tagger.Features, Tag: s.router.TagJob, Observe: s.router.Observe, Account: s.router.AccountLesson,
	})
	s.router.Watcher = s.watcher
	s.learner = learn.New(learn.Parts{
		Jobs: s.jobs, Watcher: s.watcher, Tagger: tagger, Beliefs: beliefs, Assessor: model(assessingPolicy), Results: results,
		Rollout: s.rollout, Privacy: filter, Spans: s.spans, Hub: s.hub, Metrics: s.metrics, Log: s.log, Now: s.now,
		Retention: settings.Retention, Read: s.read, Replied: s.router.Replied,
	})
	s.Reader = query.New(s.jobs, beliefs.Of, s.rollout.Controls)
	s.Admin = admin.New(s.jobs, s.rollout, masker)
}
