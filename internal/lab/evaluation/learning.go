package evaluation

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/training"
	"cadmas/internal/service"
)

// A run measures measuredTasks, after it has learned from learningTasks.
const learningTasks, measuredTasks = 200, 200

// Learning has a sidecar that knows nothing choose between recorded runs of one
// backbone alone and as a team. The sidecar is told a task's recorded verdict,
// where there is one, and is scored by the true outcome. Each split is one run on
// tasks drawn with replacement, so the errors are those of a single run.
func (s Study) Learning(ctx context.Context, solo, team string) (*Table, error) {
	if err := s.checkRecorded(solo, team); err != nil {
		return nil, err
	}
	title := fmt.Sprintf("Choosing between %s and %s on %d recorded tasks, after learning from %d", solo, team, measuredTasks, learningTasks)
	table := &Table{Title: title, shared: overResamples}
	methods := methods{core.Solo: solo, core.AsTeam: team}
	return table, s.repeat(func(options training.Options, rng *rand.Rand) error {
		tasks := make([]dataset.Task, learningTasks+measuredTasks)
		for i := range tasks {
			tasks[i] = s.Tasks[rng.IntN(len(s.Tasks))]
		}
		for _, f := range []core.Formation{core.Solo, core.AsTeam} {
			methods.measure(table, "always "+string(f), tasks, func(int) []core.Formation { return []core.Formation{f} })
		}
		for i, row := range []string{"learned, one attempt", "learned, two attempts"} {
			sidecar, err := service.InMemory(s.Service, service.Options{Seed: options.Seed})
			tried := make([][]core.Formation, len(tasks))
			for k := 0; k < len(tasks) && err == nil; k++ {
				tried[k], err = methods.play(ctx, sidecar, tasks[k], i+1)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			methods.measure(table, row, tasks, func(k int) []core.Formation { return tried[k] })
		}
		return nil
	})
}

// methods names the recorded agent that stands for each formation.
type methods map[core.Formation]string

func (m methods) verdict(task dataset.Task, f core.Formation) float64 {
	if verdict, judged := task.Verdicts[m[f]]; judged {
		return verdict
	}
	return task.Outcomes[m[f]]
}

// play returns the formations that were tried on a task, in order.
func (m methods) play(ctx context.Context, sidecar *service.Service, task dataset.Task, attempts int) (tried []core.Formation, err error) {
	request := contract.TeamRequest{
		Task:     &contract.Task{Text: cmp.Or(task.Text, task.ID), Skill: cmp.Or(task.Skill, "general"), Context: contract.Labels{}},
		Backbone: "recorded", Attempts: attempts,
	}
	for {
		plan, err := sidecar.PlanTeam(ctx, request)
		if err != nil || plan.Formation == nil {
			return tried, err
		}
		f := *plan.Formation
		tried, request.After = append(tried, f), plan.ID
		_, err = sidecar.Outcome(ctx, contract.Outcome{DecisionID: plan.ID, Score: new(m.verdict(task, f)), Cost: new(task.Costs[m[f]])})
		if err != nil || m.verdict(task, f) >= contract.PassMark || len(tried) == attempts {
			return tried, err
		}
	}
}

// measure scores the last attempt at each task, and charges for all.
func (m methods) measure(table *Table, row string, tasks []dataset.Task, tried func(task int) []core.Formation) {
	var soloFirst, failedAlone, retried, successes, cost float64
	for i := learningTasks; i < len(tasks); i++ {
		order := tried(i)
		if order[0] == core.Solo {
			soloFirst, retried = soloFirst+1, retried+float64(len(order)-1)
			if m.verdict(tasks[i], core.Solo) < contract.PassMark {
				failedAlone++
			}
		}
		for _, f := range order {
			cost += tasks[i].Costs[m[f]]
		}
		successes += tasks[i].Outcomes[m[order[len(order)-1]]]
	}
	table.add(row, column{"solo first %", 1}, 100*soloFirst/measuredTasks)
	table.add(row, column{"solo failures given to the team %", 1}, 100*retried/failedAlone)
	table.add(row, column{"accuracy %", 1}, 100*successes/measuredTasks)
	table.add(row, column{"cost", 0}, cost/measuredTasks)
}
