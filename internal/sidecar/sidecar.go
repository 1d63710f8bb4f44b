// Package sidecar builds a running sidecar from its settings, and owns the
// lifetime of every part.
package sidecar

import (
	"context"
	"errors"
	"log/slog"

	"cadmas/internal/config/setting"
	"cadmas/internal/plugin/host"
	"cadmas/internal/service"
	"cadmas/internal/service/notify"
	"cadmas/internal/state/store"
	"cadmas/internal/team/planner"
	"cadmas/internal/telemetry"
	"cadmas/internal/transport/httpapi"
	"cadmas/internal/transport/otlp"
	"cadmas/internal/transport/webhook"
)

// Run serves until ctx ends. It calls ready with the sidecar's URL once
// handoffs can be answered. Parts stop in the reverse of the order below, so
// that every request under way can finish and nothing queued is lost.
func Run(ctx context.Context, s Settings, log *slog.Logger, ready func(url string)) (err error) {
	tracing, stopTracing := telemetry.StartTracing(ctx, log)
	defer stopTracing()
	metrics := telemetry.NewMetrics()

	dir, err := store.Open(s.Data, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, dir.Close()) }()
	defer background(dir.Run)()
	decisions := store.NewQueue(dir.History())
	defer background(decisions.Run)()
	metrics.Counter("cadmas_history_dropped_total", "Writes of decisions that the store could not take in time.", func() float64 {
		dropped, _ := decisions.Status()
		return float64(dropped)
	})

	tagger, err := host.StartTagger(ctx, s.Tagger, log)
	if err != nil {
		return setting.Under("tagger", err)
	}
	defer func() { err = errors.Join(err, tagger.Close()) }()
	judges, stopJudges, err := startJudges(ctx, s.Judges, log)
	if err != nil {
		return err
	}
	defer stopJudges()

	teams, err := planner.Open(s.Teams, log)
	if err != nil {
		return setting.Under("teams", err)
	}
	defer background(teams.Watch)()

	svc, err := service.New(s.Service, dir.Events(), decisions, service.Options{
		Tagger: tagger, Judges: judges, Planner: teams, Tracing: tracing, Metrics: metrics, Log: log, Fleet: s.Fleet,
	})
	if err != nil {
		return err
	}
	if s.AlertWebhook != "" {
		alerts := webhook.New(s.AlertWebhook, log)
		svc.Subscribe(notify.Subscriber{Alert: alerts.Send})
		defer background(alerts.Run)()
	}
	defer background(svc.Run)()
	defer background(svc.RunJudges)()
	traces := otlp.NewReceiver(svc.Steps, log)
	defer background(traces.Run)()

	health := checks{
		"disk":       dir.Err,
		"events":     svc.Err,
		"clock":      svc.ClockErr,
		"decisions":  func() error { _, err := decisions.Status(); return err },
		"tagger":     running(tagger.Healthy),
		"judges":     svc.JudgesErr,
		"embeddings": svc.EmbeddingsErr,
	}
	nats, err := startNATS(s, svc, decisions, health, metrics, log)
	if err != nil {
		return err
	}
	defer nats.stop()
	health.publish(metrics)
	if !svc.Traced() {
		s.Dashboard.JaegerURL = "" // it would have nothing to show
	}
	handler := httpapi.Handler(s.HTTP, httpapi.Parts{Service: svc, Traces: traces, Health: nats.withFleet(health.report), Metrics: metrics, Dashboard: s.Dashboard, Log: log})
	listener, url, err := httpapi.Listen(s.HTTP, log)
	if err != nil {
		return err
	}
	ready(url)
	return httpapi.Serve(ctx, listener, handler, log)
}

// background starts a loop. The function that it returns ends it and waits.
func background(loop func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		loop(ctx)
	}()
	return func() {
		cancel()
		<-done
	}
}
