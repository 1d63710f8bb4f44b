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

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/transport/client"
)

// The demo starts in shadow mode, as a real team would.
const (
	liveRound   = 3
	driftRound  = 8
	totalRounds = 12
	roundTasks  = 120
	// roundTime lets a person watch the table grow.
	roundTime = 600 * time.Millisecond
)

// play sends rounds of tasks to the sidecar, and prints how routing changes.
func play(ctx context.Context, sidecar *client.Client, out io.Writer) error {
	for _, a := range team {
		if _, err := sidecar.PutAgent(ctx, contract.DefaultNamespace, a.name, a.registration()); err != nil {
			return err
		}
	}
	fmt.Fprintf(out, "Four SIMULATED agents take six kinds of task. The framework picks blindly, and\n"+
		"favours %s. Cadmas is told nothing of who is good at what.\n\n", habit)
	const row = "%-10s %-9s %-16s %-18s %-18s %s\n"
	fmt.Fprintf(out, row, "tasks", "framework", "with Cadmas", kinds[0].name+" go to", kinds[1].name+" go to", kinds[2].name+" go to")

	rng := rand.New(rand.NewPCG(1, 2))
	for number := range totalRounds {
		if err := stage(ctx, sidecar, number, out); err != nil {
			return err
		}
		r := round{number: number}
		if err := r.play(ctx, sidecar, rng); err != nil {
			return err
		}
		rate := float64(r.routed) / roundTasks
		fmt.Fprintf(out, row, fmt.Sprintf("%d-%d", number*roundTasks+1, (number+1)*roundTasks), percent(float64(r.unrouted)/roundTasks),
			percent(rate)+" "+explain.Bar(rate), r.favourite(0), r.favourite(1), r.favourite(2))
	}
	if err := planTeams(ctx, sidecar, rng); err != nil {
		return err
	}

	beliefs, err := sidecar.AllBeliefs(ctx, contract.BeliefQuery{})
	if err != nil {
		return err
	}
	fmt.Fprint(out, "\nWhat Cadmas now believes of the simulated agents:\n\n")
	return explain.WriteBeliefs(out, beliefs)
}

// stage announces what changes before a round, and sets the mode.
func stage(ctx context.Context, sidecar *client.Client, round int, out io.Writer) (err error) {
	switch round {
	case 0:
		fmt.Fprintln(out, "  ... shadow mode: Cadmas only watches ...")
		_, err = sidecar.PutNamespace(ctx, contract.DefaultNamespace, contract.Namespace{Mode: contract.Shadow})
	case liveRound:
		fmt.Fprintln(out, "  ... live: Cadmas now chooses ...")
		_, err = sidecar.PutNamespace(ctx, contract.DefaultNamespace, contract.Namespace{Mode: contract.Live})
	case driftRound:
		fmt.Fprintf(out, "  ... %s now fails at %s, and nobody tells Cadmas ...\n", breaks, kinds[brokenKind].name)
	}
	return err
}

// round is one line of the table.
type round struct {
	number int
	// routed counts the successes, and unrouted those that the framework's choices would have had.
	routed, unrouted int
	given            [len(kinds)]map[string]int
}

func (r *round) play(ctx context.Context, sidecar *client.Client, rng *rand.Rand) error {
	for kind := range r.given {
		r.given[kind] = map[string]int{}
	}
	tick := time.Tick(roundTime / roundTasks)
	for i := range roundTasks {
		<-tick
		kind, proposed := mix[i%len(mix)], propose(rng)
		d, err := sidecar.Handoff(ctx, contract.Handoff{
			Task: &contract.Task{Text: kinds[kind].texts[rng.IntN(len(kinds[kind].texts))]},
			From: "sim-planner", Proposed: proposed.name, Session: fmt.Sprint("chat-", r.number*roundTasks+i+1),
		})
		if err != nil {
			return err
		}
		chosen := team[slices.IndexFunc(team, func(a agent) bool { return a.name == d.Chosen() })]
		// The same luck decides the task for either agent, so the comparison is fair.
		luck := rng.Float64()
		success := luck < chosen.chance(kind, r.number)
		if _, err := sidecar.Outcome(ctx, contract.Outcome{DecisionID: d.ID, Success: &success, Cost: &chosen.cost}); err != nil {
			return err
		}
		r.given[kind][chosen.name]++
		if success {
			r.routed++
		}
		if luck < proposed.chance(kind, r.number) {
			r.unrouted++
		}
	}
	return nil
}

func (r *round) favourite(kind int) string {
	given := r.given[kind]
	return slices.MaxFunc(slices.Sorted(maps.Keys(given)), func(a, b string) int { return given[a] - given[b] })
}

func percent(share float64) string { return fmt.Sprintf("%3.0f%%", 100*share) }
