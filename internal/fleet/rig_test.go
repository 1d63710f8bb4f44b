package fleet

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/state/store"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/broker"
)

// startServer returns the URL of a real NATS server with JetStream.
func startServer(t testing.TB) (url string, stop func()) {
	t.Helper()
	srv, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true})
	must(t, err)
	srv.Start()
	stop = func() { srv.Shutdown(); srv.WaitForShutdown() }
	t.Cleanup(stop)
	if !srv.ReadyForConnections(time.Minute) {
		t.Fatal("the NATS server did not start")
	}
	return srv.ClientURL(), stop
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sidecar is a service in this process. It is cut off until it joins.
type sidecar struct {
	*service.Service
	t                 testing.TB
	url               string
	seed              uint64
	events, decisions store.KV
	fleet             *Fleet
	leave, stop       func()
}

func newSidecar(t testing.TB, url string, seed uint64) *sidecar {
	s := &sidecar{t: t, url: url, seed: seed, events: store.Memory(), decisions: store.Memory(), stop: func() {}}
	t.Cleanup(func() { s.stop() })
	return s.restart(service.DefaultSettings(), true)
}

func loop(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() { cancel(); running.Wait() }
}

// restart keeps only the stores.
func (s *sidecar) restart(settings service.Settings, inFleet bool) *sidecar {
	s.stop()
	var err error
	s.Service, err = service.New(settings, s.events, s.decisions, service.Options{Fleet: inFleet, Seed: s.seed})
	must(s.t, err)
	nats, log := broker.DefaultSettings(), slog.New(slog.DiscardHandler)
	nats.URL = s.url
	b, err := broker.Connect(nats, broker.Options{Log: log})
	must(s.t, err)
	s.fleet, err = New(Parts{Broker: b, Prefix: "cadmas", Service: s.Service, History: s.decisions, Log: log})
	must(s.t, err)
	stopService := loop(s.Run)
	s.leave, s.stop = func() {}, func() { s.leave(); stopService(); b.Close() }
	return s
}

func (s *sidecar) join() *sidecar {
	s.leave = loop(s.fleet.Run)
	return s
}

func (s *sidecar) inStep() bool { return s.fleet.Err() == nil && *s.fleet.Status() == contract.Fleet{} }

var task = &contract.Task{Skill: "code", Context: contract.Labels{}}

func (s *sidecar) decide(agents ...string) string {
	s.t.Helper()
	d, err := s.Handoff(s.t.Context(), contract.Handoff{Task: task, Candidates: agents})
	must(s.t, err)
	return d.ID
}

func (s *sidecar) report(o contract.Outcome, score float64) contract.Receipt {
	s.t.Helper()
	if o.Score = &score; o.DecisionID == "" {
		o.Task = task
	}
	receipt, err := s.Outcome(s.t.Context(), o)
	must(s.t, err)
	return receipt
}

// tally is an agent's outcomes and the sum of their scores.
type tally struct {
	outcomes int
	score    float64
}

// agree waits until each sidecar is in step and has learned this of an agent.
func agree(t testing.TB, agent string, want tally, all ...*sidecar) {
	t.Helper()
	var got tally
	defer func() {
		if got != want {
			t.Logf("%s has %+v, want %+v", agent, got, want)
		}
	}()
	for _, s := range all {
		testkit.Eventually(t, "the sidecars to agree", func() bool {
			activity, err := s.Activity(t.Context(), contract.ActivityQuery{})
			must(t, err)
			got = tally{}
			for _, work := range activity.Agents {
				if work.Agent == agent && work.Outcomes > 0 {
					got = tally{work.Outcomes, *work.Success * float64(work.Outcomes)}
				}
			}
			return got == want && s.inStep()
		})
	}
}
