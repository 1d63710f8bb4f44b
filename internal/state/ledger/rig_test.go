package ledger

import (
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

const (
	horizon = 7 * 24 * time.Hour
	step    = horizon / stepsPerHorizon
)

// rig is a ledger with a clock that the test moves.
type rig struct {
	*Ledger
	t   *testing.T
	kv  store.KV
	now time.Time
}

func newRig(t *testing.T, kv store.KV) *rig {
	r := &rig{t: t, kv: kv, now: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
	r.restart(fold.Rules{})
	return r
}

func (r *rig) restart(rules fold.Rules) {
	r.t.Helper()
	var err error
	r.Ledger, err = Open(r.kv, Options{Rules: rules, Horizon: horizon, Now: func() time.Time { return r.now }, Log: slog.New(slog.DiscardHandler)})
	r.must(err)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) add(e event.Event) event.Event {
	r.t.Helper()
	events := []event.Event{e}
	_, err := r.Append("n", events...)
	r.must(err)
	return events[0]
}

// beliefs reads a namespace through every policy.
func (r *rig) beliefs() (all map[string]core.Belief) {
	r.View("n", func(s *fold.State) { all = beliefsOf(r.t, s.Evidence("")) })
	return all
}

func beliefsOf(t *testing.T, e *core.Evidence) map[string]core.Belief {
	all := map[string]core.Belief{}
	for _, name := range core.Policies() {
		policy, err := core.NewPolicy(name, core.Params{Gamma: 0.5, Transfer: 2})
		if err != nil {
			t.Fatal(err)
		}
		for c := range e.Cells() {
			all[name+" "+c.Agent] = policy.Belief(e, c.Skill, c.Context, core.Candidate{Agent: c.Agent, Prior: core.Prior{Confidence: 0.5, Strength: 2}})
		}
	}
	return all
}

func scored(id, agent string, score float64) event.Event {
	return event.Event{Outcome: &event.Outcome{ID: id, Cell: core.Cell{Agent: agent, Skill: "code"}, Observer: "planner", Score: &score, Learned: true}}
}

func onBadger(t testing.TB) store.KV {
	dir, err := store.Open(t.TempDir(), slog.Default())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { dir.Close() })
	return dir.Events()
}

func (r *rig) settle() {
	r.t.Helper()
	r.namespace("n").upkeep.awaited.Store(true)
	r.must(r.maintain(r.t.Context(), r.namespace("n")))
}

func (r *rig) export() string {
	r.t.Helper()
	var out strings.Builder
	r.must(r.Export(r.t.Context(), &out, r.Namespaces()))
	return out.String()
}

func (r *rig) take(export string, q contract.ImportQuery) error {
	_, err := r.Import(strings.NewReader(export), q)
	return err
}

func (r *rig) wantBeliefsOf(other *rig, when string) {
	r.t.Helper()
	if got, want := r.beliefs(), other.beliefs(); !maps.Equal(got, want) || r.Cells() != other.Cells() {
		r.t.Fatalf("%s:\n got %v\nwant %v", when, got, want)
	}
}

func taught(t *testing.T) *rig {
	r := newRig(t, store.Memory())
	r.add(event.Event{Registered: &event.Agent{Name: "a", Skills: []string{"code"}}})
	for i, agent := range []string{"a", "b", "a"} {
		r.add(scored(fmt.Sprint(i), agent, 1))
	}
	return r
}
