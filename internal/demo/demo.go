// Package demo runs simulated agents against a real sidecar's HTTP API.
package demo

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/client"
	"cadmas/internal/contract"
	"cadmas/internal/explain"
)

const (
	// shadowNamespace gets the same tasks, but keeps the framework's choice.
	shadowNamespace = "fixed-wiring"
	// roundTime lets a person watch the table grow.
	roundTime = 400 * time.Millisecond
)

// play sends rounds of tasks to the sidecar, and prints how routing changes.
func play(ctx context.Context, sidecar *client.Client, out io.Writer) error {
	if err := setUp(ctx, sidecar); err != nil {
		return err
	}
	fmt.Fprintf(out, "Four SIMULATED agents take three kinds of task. The framework is wired to send\n"+
		"everything to %s. Cadmas is told nothing of who is good at what.\n\n", wired)
	const row = "%-9s %-6s %-16s %-18s %-18s %s\n"
	fmt.Fprintf(out, row, "", "wired", "with Cadmas", kinds[0].name+" go to", kinds[1].name+" go to", kinds[2].name+" goes to")

	rng, sent := rand.New(rand.NewPCG(1, 2)), 0
	for round := range totalRounds {
		if round == driftRound {
			fmt.Fprintf(out, "  ... %s now breaks, and nobody tells Cadmas ...\n", breaks)
		}
		pause := time.After(roundTime)
		// The first rounds are short, since that is where most is learned.
		tasks := drawTasks(rng, round, min(12<<round, 150))
		var routed, fixed tally
		both, ctx := errgroup.WithContext(ctx)
		both.Go(func() error { return routed.play(ctx, sidecar, contract.DefaultNamespace, tasks) })
		both.Go(func() error { return fixed.play(ctx, sidecar, shadowNamespace, tasks) })
		if err := both.Wait(); err != nil {
			return err
		}
		fmt.Fprintf(out, row, fmt.Sprintf("%d-%d", sent+1, sent+len(tasks)), percent(fixed.rate()),
			percent(routed.rate())+" "+explain.Bar(routed.rate()), routed.favourite(0), routed.favourite(1), routed.favourite(2))
		sent += len(tasks)
		<-pause
	}

	beliefs, err := sidecar.AllBeliefs(ctx, contract.BeliefQuery{})
	if err != nil {
		return err
	}
	fmt.Fprint(out, "\nWhat Cadmas now believes of the simulated agents:\n\n")
	return explain.WriteBeliefs(out, beliefs)
}

func setUp(ctx context.Context, sidecar *client.Client) error {
	for _, namespace := range []string{contract.DefaultNamespace, shadowNamespace} {
		for _, a := range team {
			if _, err := sidecar.PutAgent(ctx, namespace, a.name, a.registration()); err != nil {
				return err
			}
		}
	}
	_, err := sidecar.PutNamespace(ctx, shadowNamespace, contract.Namespace{Mode: contract.Shadow})
	return err
}

type task struct {
	kind, round int
	text        string
	// luck decides the task for whichever agent gets it, so the comparison is fair.
	luck float64
}

func drawTasks(rng *rand.Rand, round, n int) []task {
	tasks := make([]task, n)
	for i := range tasks {
		kind := i % len(kinds)
		tasks[i] = task{kind, round, kinds[kind].texts[rng.IntN(len(kinds[kind].texts))], rng.Float64()}
	}
	return tasks
}

// tally is how one round went in one namespace.
type tally struct {
	tasks, successes int
	given            [len(kinds)]map[string]int
}

func (t *tally) play(ctx context.Context, sidecar *client.Client, namespace string, tasks []task) error {
	for kind := range t.given {
		t.given[kind] = map[string]int{}
	}
	for _, task := range tasks {
		work := &contract.Task{Text: task.text, Context: contract.Labels{"difficulty": kinds[task.kind].difficulty}}
		d, err := sidecar.Handoff(ctx, contract.Handoff{
			Namespace: namespace, Task: work, From: "sim-planner", Proposed: wired,
			Session: fmt.Sprintf("chat-%d-%d", task.round, t.tasks),
		})
		if err != nil {
			return err
		}
		a := team[slices.IndexFunc(team, func(a agent) bool { return a.name == d.Chosen() })]
		success := task.luck < a.chance(task.kind, task.round)
		if _, err := sidecar.Outcome(ctx, contract.Outcome{Namespace: namespace, DecisionID: d.ID, Success: &success, Cost: &a.cost}); err != nil {
			return err
		}
		t.tasks++
		t.given[task.kind][a.name]++
		if success {
			t.successes++
		}
	}
	return nil
}

func (t *tally) rate() float64 { return float64(t.successes) / float64(t.tasks) }

func (t *tally) favourite(kind int) string {
	given := t.given[kind]
	return slices.MaxFunc(slices.Sorted(maps.Keys(given)), func(a, b string) int { return given[a] - given[b] })
}

func percent(share float64) string { return fmt.Sprintf("%3.0f%%", 100*share) }
