package fleet

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"cadmas/internal/broker"
	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/service/judging"
	"cadmas/internal/state/store"
	"cadmas/internal/testkit"
)

// startServer returns the URL of a real NATS server with JetStream.
func startServer(t testing.TB) (url string, stop func()) {
	t.Helper()
	return startServerWith(t, "")
}

// startServerWith adds lines to the server's configuration.
func startServerWith(t testing.TB, config string) (url string, stop func()) {
	t.Helper()
	return startServerIn(t, t.TempDir(), config)
}

func startServerIn(t testing.TB, dir, config string) (url string, stop func()) {
	t.Helper()
	options, err := server.ProcessConfigFile(testkit.WriteFile(t, "nats.conf", fmt.Sprintf("listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q}\n%s", dir, config)))
	must(t, err)
	options.NoSigs = true
	srv, err := server.NewServer(options)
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
	judges            map[string]judging.Judge
	replace           bool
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
	s.Service, err = service.New(settings, s.events, s.decisions, service.Options{Fleet: inFleet, Seed: s.seed, Judges: s.judges})
	must(s.t, err)
	s.leave, s.stop = func() {}, loop(s.Run)
	if !inFleet {
		return s
	}
	nats, log := broker.DefaultSettings(), slog.New(slog.DiscardHandler)
	nats.URL = s.url
	b, err := broker.Connect(nats, broker.Options{Log: log})
	must(s.t, err)
	stopService := s.stop
	s.stop = func() { s.leave(); stopService(); b.Close() }
	s.fleet, err = New(Parts{Broker: b, Prefix: "cadmas", Service: s.Service, History: s.decisions, Replace: s.replace, Log: log})
	must(s.t, err)
	await(s.t, "a connection", b.Err)
	return s
}

// wipe gives the sidecar an empty disk, and runs it alone.
func (s *sidecar) wipe() *sidecar {
	s.stop()
	s.events, s.decisions, s.replace = store.Memory(), store.Memory(), false
	return s.restart(service.DefaultSettings(), false)
}

func (s *sidecar) rejoin() *sidecar { return s.restart(service.DefaultSettings(), true).join() }

// join lasts until leave, which sends nothing more.
func (s *sidecar) join() *sidecar {
	s.leave()
	s.leave = s.fleet.start(s.t.Context())
	return s
}

func (s *sidecar) export() []byte {
	var file bytes.Buffer
	must(s.t, s.Export(s.t.Context(), &file, ""))
	return file.Bytes()
}

func (s *sidecar) take(export []byte) *sidecar {
	_, err := s.Import(s.t.Context(), bytes.NewReader(export), contract.ImportQuery{})
	must(s.t, err)
	return s
}

func copyOf(t testing.TB, kv store.KV) store.KV {
	copied := store.Memory()
	must(t, kv.Scan(store.Range{}, func(key string, value []byte) error {
		return copied.Write([]store.Change{{Key: key, Value: append([]byte{}, value...)}})
	}))
	return copied
}

// await polls quickly at first, and fails with the last error.
func await(t testing.TB, what string, check func() error) {
	t.Helper()
	for started := time.Now(); ; time.Sleep(min(time.Millisecond+time.Since(started)/8, 100*time.Millisecond)) {
		if err := check(); err == nil {
			return
		} else if time.Since(started) > time.Minute {
			t.Fatalf("waiting for %s: %v", what, err)
		}
	}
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
