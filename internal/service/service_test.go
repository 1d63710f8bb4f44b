package service

import (
	"context"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/uuid"

	"cadmas/internal/contract"
)

// rig is a service that tests talk to in JSON, with a clock that they move.
type rig struct {
	*Service
	t     *testing.T
	clock time.Time
}

func newRig(t *testing.T, adjust ...func(*Settings, *Options)) *rig {
	t.Helper()
	r := &rig{t: t, clock: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	settings, opts := DefaultSettings(), Options{Seed: 1, Now: func() time.Time { return r.clock }}
	settings.Policy = "cadmas"
	for _, f := range adjust {
		f(&settings, &opts)
	}
	var err error
	if r.Service, err = InMemory(settings, opts); err != nil {
		t.Fatal(err)
	}
	return r
}

func try[In, Out any](r *rig, call func(context.Context, In) (Out, error), format string, args ...any) (Out, error) {
	r.t.Helper()
	var in In
	if err := contract.Decode(fmt.Appendf(nil, format, args...), &in); err != nil {
		r.t.Fatal(err)
	}
	return call(r.t.Context(), in)
}

func do[In, Out any](r *rig, call func(context.Context, In) (Out, error), format string, args ...any) Out {
	r.t.Helper()
	out, err := try(r, call, format, args...)
	if err != nil {
		r.t.Fatal(err)
	}
	return out
}

const codeTask = `"task": {"skill": "code", "context": {}}`

// ask hands off a code task with these further fields.
func (r *rig) ask(fields string) contract.Decision {
	r.t.Helper()
	if fields != "" {
		fields = ", " + fields
	}
	return do(r, r.Handoff, `{%s%s}`, codeTask, fields)
}

func (r *rig) report(d contract.Decision, fields string) contract.Receipt {
	r.t.Helper()
	return do(r, r.Outcome, `{"decision_id": %q, %s}`, d.ID, fields)
}

// teach spreads the failures evenly among the successes.
func (r *rig) teach(agent string, successes, failures int) {
	r.t.Helper()
	for i, n := 0, successes+failures; i < n; i++ {
		do(r, r.Outcome, `{%s, "agent": %q, "success": %v}`, codeTask, agent, (i+1)*successes/n > i*successes/n)
	}
}

func (r *rig) patch(name, body string) contract.Agent {
	r.t.Helper()
	return do(r, func(ctx context.Context, p contract.AgentPatch) (contract.Agent, error) {
		return r.PatchAgent(ctx, "", name, p)
	}, "%s", body)
}

func (r *rig) setBrake(body string) {
	r.t.Helper()
	do(r, func(ctx context.Context, n contract.Namespace) (contract.Namespace, error) {
		return r.PutNamespace(ctx, "default", n)
	}, "%s", body)
}

func (r *rig) beliefs(q contract.BeliefQuery) []contract.Belief {
	r.t.Helper()
	page, err := r.Beliefs(r.t.Context(), q)
	if err != nil {
		r.t.Fatal(err)
	}
	return page.Beliefs
}

func (r *rig) observations(agent string) (n int) {
	r.t.Helper()
	for _, b := range r.beliefs(contract.BeliefQuery{Agent: agent}) {
		n += b.Observations
	}
	return n
}

func (r *rig) recorded(d contract.Decision) contract.Record {
	r.t.Helper()
	record, err := r.Decision(r.t.Context(), "", d.ID)
	if err != nil {
		r.t.Fatal(err)
	}
	return record
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-9 }

// idAt returns a decision's id, as a client would make it at a time.
func idAt(at time.Time) string {
	ms := fmt.Sprintf("%012x", at.UnixMilli())
	return ms[:8] + "-" + ms[8:] + uuid.Must(uuid.NewV7()).String()[13:]
}
