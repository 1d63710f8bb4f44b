package dashboard_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/telemetry"
	"cadmas/internal/transport/httpapi"
	"cadmas/internal/transport/otlp"
)

// rig serves the page from the service in this process. A test can then move its
// clock, stall it, and fill it with thousands of outcomes in a moment.
type rig struct {
	*service.Service
	*httptest.Server
	t     *testing.T
	clock atomic.Int64
	// stall holds up every request while it is locked.
	stall sync.RWMutex
}

// newRig sets the clock to a Monday in a past year.
func newRig(t *testing.T) *rig {
	t.Helper()
	r, metrics := &rig{t: t}, telemetry.NewMetrics()
	r.clock.Store(time.Date(2025, 3, 3, 12, 0, 0, 0, time.Local).UnixNano())
	s, err := service.InMemory(service.DefaultSettings(), service.Options{
		Seed: 1, Metrics: metrics, Now: func() time.Time { return time.Unix(0, r.clock.Load()) },
	})
	if r.Service = s; err != nil {
		t.Fatal(err)
	}
	var background sync.WaitGroup
	background.Go(func() { s.Run(t.Context()) })
	t.Cleanup(background.Wait)
	api := httpapi.Handler(httpapi.DefaultSettings(), httpapi.Parts{
		Service: s, Traces: otlp.NewReceiver(s.Steps, slog.New(slog.DiscardHandler)), Metrics: metrics, Log: slog.New(slog.DiscardHandler), Health: func() contract.Health { return contract.Health{Status: "ok"} },
	})
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.stall.RLock()
		defer r.stall.RUnlock()
		api.ServeHTTP(w, request)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *rig) wait(d time.Duration) { r.clock.Add(int64(d)) }

// do calls the service, a millisecond later than the last call.
func do[In, Out any](r *rig, call func(context.Context, In) (Out, error), in In) Out {
	r.t.Helper()
	r.wait(time.Millisecond)
	out, err := call(r.t.Context(), in)
	if err != nil {
		r.t.Fatal(err)
	}
	return out
}

func (r *rig) control(n contract.Namespace) {
	r.t.Helper()
	if _, err := r.PutNamespace(r.t.Context(), contract.DefaultNamespace, n); err != nil {
		r.t.Fatal(err)
	}
}

func taskOf(skill string) *contract.Task {
	return &contract.Task{Text: "A task of " + skill, Skill: skill, Context: contract.Labels{}}
}

// teach reports outcomes that have no decision.
func (r *rig) teach(n int, agent, skill string, success bool, cost float64) {
	r.t.Helper()
	for range n {
		do(r, r.Outcome, contract.Outcome{Agent: agent, Task: taskOf(skill), Success: &success, Cost: &cost})
	}
}

// give has the framework hand a task to an agent, with no choice.
func (r *rig) give(agent, text string) contract.Decision {
	r.t.Helper()
	return do(r, r.Handoff, contract.Handoff{Task: &contract.Task{Text: text, Skill: "code", Context: contract.Labels{}}, Candidates: []string{agent}})
}

func (r *rig) rate(d contract.Decision, success bool) contract.Receipt {
	r.t.Helper()
	return do(r, r.Outcome, contract.Outcome{DecisionID: d.ID, Success: &success})
}
