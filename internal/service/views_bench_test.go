//go:build unix

package service

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
	"cadmas/internal/state/store"
)

// BenchmarkViews reads what each of the dashboard's views needs, after 100
// simulated agents have worked in 24 contexts for six days.
func BenchmarkViews(b *testing.B) {
	for _, decisions := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(decisions), func(b *testing.B) {
			s, ctx := busyService(b, decisions), b.Context()
			list := func(q contract.DecisionQuery) func() (any, error) {
				q.Limit = 25
				return func() (any, error) { return s.Decisions(ctx, q) }
			}
			benchmarkView(b, "activity", func() (any, error) { return s.Activity(ctx, contract.ActivityQuery{}) })
			benchmarkView(b, "matrix", func() (any, error) { return s.Matrix(ctx, contract.MatrixQuery{}) })
			benchmarkView(b, "cell", func() (any, error) {
				return s.Cell(ctx, contract.CellQuery{Agent: "agent-7", Skill: "skill-0", Context: `{"difficulty": "hard"}`})
			})
			benchmarkView(b, "decisions", list(contract.DecisionQuery{}))
			benchmarkView(b, "misdelegations", list(contract.DecisionQuery{Verdict: contract.VerdictMisdelegation}))
			benchmarkView(b, "one-agent", list(contract.DecisionQuery{Agent: "agent-7"}))
			benchmarkView(b, "no-match", list(contract.DecisionQuery{Agent: "nobody"}))
		})
	}
}

func benchmarkView(b *testing.B, name string, read func() (any, error)) {
	cpu := func() time.Duration {
		var used syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // fails only for a wrong argument
		return time.Duration(used.Utime.Nano() + used.Stime.Nano())
	}
	b.Run(name, func(b *testing.B) {
		before := cpu()
		for b.Loop() {
			answer, err := read()
			if err == nil {
				_, err = json.Marshal(answer)
			}
			if err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric((cpu()-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
	})
}

// busyService keeps its decisions in Badger. To be ready within a minute, it
// decides only the latest few thousand. The rest are stored in bulk, and their
// outcomes are folded but not kept.
func busyService(b *testing.B, decisions int) *Service {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	dir, err := store.Open(b.TempDir(), slog.New(slog.DiscardHandler))
	check(err)
	b.Cleanup(func() { check(dir.Close()) })
	now, step := time.Now(), 6*24*time.Hour/time.Duration(decisions)
	events, past := &heldWrites{KV: store.Memory(), hold: true}, &heldWrites{KV: dir.History(), hold: true}
	s, err := New(DefaultSettings(), events, past, Options{Seed: 1, Now: func() time.Time { return now }})
	check(err)

	rng := rand.New(rand.NewPCG(1, 2))
	agent := func() string { return fmt.Sprint("agent-", rng.IntN(100)) }
	task := func() *contract.Task {
		return &contract.Task{Skill: fmt.Sprint("skill-", rng.IntN(8)), Context: contract.Labels{"difficulty": []string{"easy", "medium", "hard"}[rng.IntN(3)]}}
	}
	const decided, bulk = 4000, 200
	for range (decisions - decided) / bulk {
		outcomes := make([]event.Event, bulk)
		for i := range outcomes {
			t, worker := task(), agent()
			d := contract.Decision{ID: idAt(now), Namespace: "default", Time: now, Agent: &worker, Skill: t.Skill, Context: t.Context}
			d.Candidates = []contract.Candidate{{Agent: worker}, {Agent: agent()}, {Agent: agent()}}
			check(s.jobs.History.Add(&history.Entry{Decision: d}, ""))
			context, _ := core.NewContext(t.Context)
			outcomes[i].Outcome = &event.Outcome{ID: d.ID, Cell: core.Cell{Agent: worker, Skill: t.Skill, Context: context}, Score: new(float64(min(rng.IntN(5), 1))), Learned: true}
		}
		_, err := s.jobs.Ledger.Append("default", outcomes...)
		check(err)
		check(past.KV.Write(past.held))
		events.held, past.held, now = nil, nil, now.Add(bulk*step)
	}
	events.hold, past.hold = false, false
	for i := range decided {
		d, err := s.Handoff(b.Context(), contract.Handoff{Task: task(), Candidates: []string{agent(), agent(), agent()}})
		check(err)
		o := contract.Outcome{DecisionID: d.ID, Success: new(rng.IntN(5) > 0)}
		if now = now.Add(step); i%100 == 0 {
			o.Success, o.Status = nil, contract.Declined
		}
		_, err = s.Outcome(b.Context(), o)
		check(err)
	}
	return s
}

// heldWrites can collect writes instead of making them.
type heldWrites struct {
	store.KV
	hold bool
	held []store.Change
}

func (h *heldWrites) Write(changes []store.Change) error {
	if !h.hold {
		return h.KV.Write(changes)
	}
	h.held = append(h.held, changes...)
	return nil
}
