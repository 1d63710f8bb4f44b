package evaluation

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/training"
)

// Escalation takes recorded runs of one backbone alone and as a team, gives the
// team the tasks on which solo success is predicted lowest, and compares that
// with a random mix. Each split is a five-fold cross-validation.
func (s Study) Escalation(ctx context.Context, solo, team string) (*Table, error) {
	if err := s.checkRecorded(solo, team); err != nil {
		return nil, err
	}
	table := &Table{Title: fmt.Sprintf("Sending the least promising tasks from %s to %s, on recorded runs", solo, team), shared: overResamples}
	return table, s.repeat(func(options training.Options, rng *rand.Rand) error {
		tasks := training.Distinct(s.Tasks, rng)
		predicted, err := crossValidate(ctx, tasks, solo, options)
		if err != nil {
			return err
		}
		order := make([]int, len(tasks))
		floats.ArgsortStable(predicted, order)
		for ranks := range bootstrap(len(tasks), rng) {
			addMixes(table, func(percent int) (accuracy, cost float64) {
				for _, rank := range ranks {
					task, name := tasks[order[rank]], solo
					if rank*100 < percent*len(order) {
						name = team
					}
					accuracy, cost = accuracy+task.Outcomes[name], cost+task.Costs[name]
				}
				return 100 * accuracy / float64(len(ranks)), cost / float64(len(ranks))
			})
		}
		return nil
	})
}

func (s Study) checkRecorded(names ...string) error {
	for _, task := range s.Tasks {
		for _, name := range names {
			_, scored := task.Outcomes[name]
			if _, costed := task.Costs[name]; !scored || !costed {
				return fmt.Errorf("task %q lacks a score or a cost for %q; choose among %q, with both on every task", task.ID, name, dataset.Agents(s.Tasks))
			}
		}
	}
	return nil
}

// bootstrap yields resamples of the numbers below n. Each number occurs equally
// often in all of them together, so their means average to the plain mean.
func bootstrap(n int, rng *rand.Rand) iter.Seq[[]int] {
	const resamples = 200
	all := slices.Repeat(rng.Perm(n), resamples)
	rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return slices.Chunk(all, n)
}

// addMixes takes what it gives to send a share of the tasks to the team.
func addMixes(table *Table, mix func(percent int) (accuracy, cost float64)) {
	soloAccuracy, soloCost := mix(0)
	teamAccuracy, teamCost := mix(100)
	random := func(share float64) float64 { return soloAccuracy + share*(teamAccuracy-soloAccuracy) }
	for _, percent := range []int{0, 10, 25, 50, 75, 100} {
		row := fmt.Sprintf("%d%% to the team", percent)
		accuracy, cost := mix(percent)
		table.add(row, column{"accuracy %", 1}, accuracy)
		table.add(row, column{"cost", 0}, cost)
		table.add(row, column{"points over a random mix", 1}, accuracy-random(float64(percent)/100))
		table.add(row, column{"over one of equal cost", 1}, accuracy-random((cost-soloCost)/(teamCost-soloCost)))
	}
}

// crossValidate predicts a backbone's success on each task with a model that
// did not see the task.
func crossValidate(ctx context.Context, tasks []dataset.Task, backbone string, options training.Options) ([]float64, error) {
	const folds = 5
	var predicted []float64
	for fold := range folds {
		start, end := fold*len(tasks)/folds, (fold+1)*len(tasks)/folds
		p := &split{options: options, test: tasks[start:end]}
		if err := p.train(ctx, slices.Concat(tasks[:start], tasks[end:])); err != nil {
			return nil, err
		}
		for _, v := range p.vectors {
			predicted = append(predicted, p.stageOne.Estimate(p.stageOne.Read(v), p.prints[backbone]).Success)
		}
	}
	return predicted, nil
}
