package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/store"
)

// BenchmarkViews reads what each view needs from a store on disk, as 100
// simulated agents work through a week. Filling the store takes minutes.
func BenchmarkViews(b *testing.B) {
	const million, week = 1_000_000, 7 * 24 * time.Hour
	dir, err := store.Open(b.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		b.Fatal(err)
	}
	defer dir.Close()
	var made atomic.Int64
	start := time.Now()
	now := func() time.Time { return start.Add(time.Duration(made.Load()) * ((week - time.Hour) / million)) }
	s, err := service.New(service.DefaultSettings(), dir.Events(), dir.History(), service.Options{Now: now})
	if err != nil {
		b.Fatal(err)
	}
	ctx := b.Context()
	for _, size := range []int64{million / 100, million / 10, million} {
		fill := sync.OnceValue(func() error { return work(ctx, s, &made, size) })
		view := func(name string, read func() (any, error)) {
			b.Run(fmt.Sprintf("%d/%s", size, name), func(b *testing.B) {
				if err := fill(); err != nil {
					b.Fatal(err)
				}
				for b.Loop() {
					answer, err := read()
					data, _ := json.Marshal(answer)
					if err != nil {
						b.Fatal(err)
					}
					b.ReportMetric(float64(len(data))/1000, "kB")
				}
			})
		}
		view("activity", func() (any, error) { return s.Activity(ctx, contract.ActivityQuery{}) })
		view("matrix", func() (any, error) { return s.Matrix(ctx, contract.MatrixQuery{}) })
		view("cell", func() (any, error) {
			return s.Cell(ctx, contract.CellQuery{Agent: "agent-7", Skill: "skill-0", Context: `{"difficulty": "hard"}`})
		})
		view("decisions", func() (any, error) { return s.Decisions(ctx, contract.DecisionQuery{Limit: 25}) })
		view("misdelegations", func() (any, error) {
			return s.Decisions(ctx, contract.DecisionQuery{Limit: 25, Verdict: contract.VerdictMisdelegation})
		})
		view("one-agent", func() (any, error) { return s.Decisions(ctx, contract.DecisionQuery{Limit: 25, Agent: "agent-7"}) })
		view("no-match", func() (any, error) { return s.Decisions(ctx, contract.DecisionQuery{Limit: 25, Agent: "nobody"}) })
	}
}

// work makes decisions among three of 100 agents in 24 contexts, and reports on each.
func work(ctx context.Context, s *service.Service, made *atomic.Int64, until int64) error {
	var group errgroup.Group
	group.SetLimit(256) // so that outcomes share a sync
	for made.Load() < until {
		n := made.Add(1)
		group.Go(func() error {
			rng := rand.New(rand.NewPCG(uint64(n), 0))
			h := contract.Handoff{Task: &contract.Task{
				Skill:   fmt.Sprint("skill-", rng.IntN(8)),
				Context: contract.Labels{"difficulty": []string{"easy", "medium", "hard"}[rng.IntN(3)]},
			}}
			for range 3 {
				h.Candidates = append(h.Candidates, fmt.Sprint("agent-", rng.IntN(100)))
			}
			d, err := s.Handoff(ctx, h)
			if err != nil {
				return err
			}
			o := contract.Outcome{DecisionID: d.ID, Success: new(rng.Float64() < 0.8), Cost: new(0.01)}
			if rng.IntN(100) == 0 {
				o.Success, o.Status = nil, contract.Declined
			}
			_, err = s.Outcome(ctx, o)
			return err
		})
	}
	return group.Wait()
}
