// Package sidecar builds a running sidecar from its settings, and owns the
// lifetime of every part.
package sidecar

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"cadmas/internal/broker"
	"cadmas/internal/config/setting"
	"cadmas/internal/fleet"
	"cadmas/internal/plugin/host"
	"cadmas/internal/service"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/notify"
	"cadmas/internal/state/store"
	"cadmas/internal/team/planner"
	"cadmas/internal/telemetry"
	"cadmas/internal/transport/httpapi"
	"cadmas/internal/transport/natsapi"
	"cadmas/internal/transport/otlp"
	"cadmas/internal/transport/webhook"
)

// sidecar holds what its parts share, and how to stop those that have started.
type sidecar struct {
	Settings
	log     *slog.Logger
	metrics *telemetry.Metrics
	// checks says, by the name of a part, what is wrong with it.
	checks map[string]func() error
	// fleet is nil for a sidecar that learns alone.
	fleet *fleet.Fleet
	stops []func()
}

// Run serves until ctx ends. It calls ready with the sidecar's URL once
// handoffs can be answered. Parts stop in the reverse of the order below, so
// that every request under way can finish and nothing queued is lost.
func Run(ctx context.Context, settings Settings, log *slog.Logger, ready func(url string)) (err error) {
	s := &sidecar{Settings: settings, log: log, metrics: telemetry.NewMetrics()}
	defer s.stop()
	tracing, stopTracing := telemetry.StartTracing(ctx, log)
	s.onStop(stopTracing)

	dir, err := store.Open(s.Data, log)
	if err != nil {
		return err
	}
	s.onStop(func() { err = errors.Join(err, dir.Close()) })
	s.start(dir.Run)
	decisions := store.NewQueue(dir.History())
	s.start(decisions.Run)
	s.metrics.Counter("cadmas_history_dropped_total", "Writes of decisions that the store could not take in time.", func() float64 {
		dropped, _ := decisions.Status()
		return float64(dropped)
	})

	tagger, err := host.StartTagger(ctx, s.Tagger, log)
	if err != nil {
		return setting.Under("tagger", err)
	}
	s.onStop(func() { err = errors.Join(err, tagger.Close()) })
	judges, err := s.startJudges(ctx)
	if err != nil {
		return err
	}
	teams, err := planner.Open(s.Teams, log)
	if err != nil {
		return setting.Under("teams", err)
	}
	s.start(teams.Watch)

	svc, err := service.New(s.Service, dir.Events(), decisions, service.Options{
		Tagger: tagger, Judges: judges, Planner: teams, Tracing: tracing, Metrics: s.metrics, Log: log, Fleet: s.Fleet,
	})
	if err != nil {
		return err
	}
	if s.AlertWebhook != "" {
		alerts := webhook.New(s.AlertWebhook, log)
		svc.Subscribe(notify.Subscriber{Alert: alerts.Send})
		s.start(alerts.Run)
	}
	s.start(svc.Run)
	s.start(svc.RunJudges)
	traces := otlp.NewReceiver(svc.Steps, log)
	s.start(traces.Run)

	s.checks = map[string]func() error{
		"disk":       dir.Err,
		"events":     svc.Err,
		"clock":      svc.ClockErr,
		"decisions":  func() error { _, err := decisions.Status(); return err },
		"tagger":     running(tagger.Healthy),
		"judges":     svc.JudgesErr,
		"embeddings": svc.EmbeddingsErr,
	}
	if err := s.startNATS(svc, decisions); err != nil {
		return err
	}
	s.publishHealth()
	if !svc.Traced() {
		s.Dashboard.JaegerURL = "" // it would have nothing to show
	}
	handler := httpapi.Handler(s.HTTP, httpapi.Parts{Service: svc, Traces: traces, Health: s.health, Metrics: s.metrics, Dashboard: s.Dashboard, Log: log})
	listener, url, err := httpapi.Listen(s.HTTP, log)
	if err != nil {
		return err
	}
	ready(url)
	return httpapi.Serve(ctx, listener, handler, log)
}

func (s *sidecar) startJudges(ctx context.Context) (map[string]judging.Judge, error) {
	judges := map[string]judging.Judge{}
	for _, name := range slices.Sorted(maps.Keys(s.Judges)) {
		settings := s.Judges[name]
		judge, err := host.StartJudge(ctx, settings.Settings, s.log.With("judge", name))
		if err != nil {
			return nil, setting.Under("judges."+name, err)
		}
		s.onStop(func() { _ = judge.Close() })
		judges[name] = judging.Judge{Judge: judge, Healthy: judge.Healthy, Workers: cmp.Or(settings.Workers, 2), RunsCode: settings.Plugin == "tests"}
	}
	return judges, nil
}

// startNATS starts everything that uses NATS, unless that is off.
func (s *sidecar) startNATS(svc *service.Service, decisions store.KV) error {
	if s.NATS.URL == "" {
		return nil
	}
	options := broker.Options{Token: s.HTTP.Token, Log: s.log}
	if s.Fleet {
		options.Streams = filepath.Join(s.Data, "nats")
	}
	b, err := broker.Connect(s.NATS, options)
	if err != nil {
		return setting.Under("nats", err)
	}
	s.onStop(b.Close)
	parts := natsapi.Parts{Conn: b.Conn, Service: svc, Metrics: s.metrics, Log: s.log}
	group := natsapi.NewGroup(s.NATS.Prefix, s.Fleet, parts)
	s.checks["nats"], s.checks["queue_group"] = b.Err, group.Err
	s.start(group.Run)
	if s.Fleet {
		s.fleet, err = fleet.New(fleet.Parts{
			Broker: b, Prefix: s.NATS.Prefix, Service: svc, History: decisions, Replace: s.FleetReplace, Metrics: s.metrics, Log: s.log,
		})
		if err != nil {
			return err
		}
		s.checks["fleet"] = s.fleet.Err
		s.start(s.fleet.Run)
	}
	if s.NATS.Events {
		s.start(natsapi.NewEvents(s.NATS.Prefix, parts).Run)
	}
	stop, err := natsapi.Serve(s.NATS, parts)
	if err == nil {
		s.onStop(stop)
	}
	return err
}

// start runs a loop in the background until the sidecar stops, which waits for it.
func (s *sidecar) start(loop func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	s.onStop(func() {
		cancel()
		running.Wait()
	})
}

func (s *sidecar) onStop(stop func()) { s.stops = append(s.stops, stop) }

func (s *sidecar) stop() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}
