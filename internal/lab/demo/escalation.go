package demo

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/transport/client"
)

// The pool of models has a namespace of its own, with a budget.
const (
	poolNamespace = "escalation"
	poolTasks     = 200
	poolBudget    = 0.02
	// The judge passes a few wrong answers, and a person rates one answer in reviewEvery.
	judgeLeniency = 0.1
	reviewEvery   = 4
)

// model is a simulated model. It solves the tasks whose difficulty, from 0 to 1, is
// under its reach, but for a slip now and then.
type model struct {
	name        string
	reach, cost float64
}

const slip = 0.1

// models has the best last.
var models = []model{{smallModel, 0.65, 0.002}, {"sim-medium-model", 0.8, 0.01}, {largeModel, 0.95, 0.05}}

var queries = []string{
	"Write a SQL query for each customer's latest order",
	"Write a SQL query for the median basket in each month",
	"Write a SQL query that finds gaps in the invoice numbers",
}

// playEscalation shows cheap models being tried first, and dear ones given what fails.
func playEscalation(ctx context.Context, sidecar *client.Client, out io.Writer) error {
	fmt.Fprintf(out, "Three SIMULATED models take %d tasks, with a judge, three attempts and a budget of %v a task:\n\n", poolTasks, poolBudget)
	if _, err := sidecar.PutNamespace(ctx, poolNamespace, contract.Namespace{Budget: &contract.Budget{PerTask: poolBudget}}); err != nil {
		return err
	}
	rng, best := rand.New(rand.NewPCG(1, 2)), models[len(models)-1]
	var solved, solvedByBest, spent float64
	for i := range poolTasks {
		t := drawTask(rng, i)
		right, cost, err := t.escalate(ctx, sidecar)
		if err != nil {
			return err
		}
		if spent += cost; right {
			solved++
		}
		if t.right[best.name] {
			solvedByBest++
		}
	}
	const row = "  %-22s %s solved, for %.3f a task\n"
	fmt.Fprintf(out, row, "the best model alone", percent(solvedByBest/poolTasks), best.cost)
	_, err := fmt.Fprintf(out, row, "with escalation", percent(solved/poolTasks), spent/poolTasks)
	return err
}

// poolTask is a task with what each model would make of it.
type poolTask struct {
	text          string
	right, passes map[string]bool
	reviewed      bool
}

func drawTask(rng *rand.Rand, number int) poolTask {
	t := poolTask{queries[number%len(queries)], map[string]bool{}, map[string]bool{}, number%reviewEvery == 0}
	difficulty := rng.Float64()
	for _, m := range models {
		t.right[m.name] = difficulty < m.reach && rng.Float64() > slip
		t.passes[m.name] = t.right[m.name] || rng.Float64() < judgeLeniency
	}
	return t
}

// escalate makes attempts until one passes the judge, or the sidecar says to stop.
func (t poolTask) escalate(ctx context.Context, sidecar *client.Client) (right bool, cost float64, _ error) {
	h := contract.Handoff{Namespace: poolNamespace, Task: &contract.Task{Text: t.text, Skill: "sql", Context: contract.Labels{}}, Attempts: len(models)}
	for _, m := range models {
		h.Candidates = append(h.Candidates, m.name)
	}
	for {
		d, err := sidecar.Handoff(ctx, h)
		if err != nil || d.Agent == nil {
			return false, cost, err
		}
		m := models[slices.Index(h.Candidates, d.Chosen())]
		right, cost, h.After = t.right[m.name], cost+m.cost, d.ID
		verdict := contract.Outcome{Namespace: poolNamespace, DecisionID: d.ID, Source: contract.FromJudge, Success: new(t.passes[m.name]), Cost: &m.cost}
		if _, err = sidecar.Outcome(ctx, verdict); err == nil && t.reviewed {
			_, err = sidecar.Outcome(ctx, contract.Outcome{Namespace: poolNamespace, DecisionID: d.ID, Source: contract.FromHuman, Success: &right})
		}
		if err != nil || t.passes[m.name] {
			return right, cost, err
		}
	}
}
