package evaluation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"cadmas/internal/eval/dataset"
	"cadmas/internal/team/training"
)

// Escalation takes recorded runs of one backbone alone and as a team, gives the
// team the tasks on which solo success is predicted lowest, and compares that
// with a random mix. Each split is a five-fold cross-validation.
func (s Study) Escalation(ctx context.Context, solo, team string) (*Table, error) {
	for _, task := range s.Tasks {
		for _, name := range []string{solo, team} {
			_, scored := task.Outcomes[name]
			if _, costed := task.Costs[name]; !scored || !costed {
				return nil, fmt.Errorf("task %q lacks a score or a cost for %q; choose among %q, with both on every task", task.ID, name, dataset.Agents(s.Tasks))
			}
		}
	}
	table := &Table{Title: fmt.Sprintf("Sending the least promising tasks from %s to %s, on recorded runs", solo, team)}
	return table, s.repeat(func(options training.Options, rng *rand.Rand) error {
		tasks := training.Distinct(s.Tasks, rng)
		predicted, err := crossValidate(ctx, tasks, solo, options)
		if err != nil {
			return err
		}
		order := make([]int, len(tasks))
		floats.ArgsortStable(predicted, order)
		mix := func(percent int) (accuracy, cost float64) {
			for rank, i := range order {
				name := solo
				if rank*100 < percent*len(order) {
					name = team
				}
				accuracy, cost = accuracy+tasks[i].Outcomes[name], cost+tasks[i].Costs[name]
			}
			return 100 * accuracy / float64(len(order)), cost / float64(len(order))
		}
		soloAccuracy, soloCost := mix(0)
		teamAccuracy, teamCost := mix(100)
		for _, percent := range []int{0, 10, 25, 50, 75, 100} {
			row, share := fmt.Sprintf("%d%% to the team", percent), float64(percent)/100
			accuracy, cost := mix(percent)
			table.add(row, column{"accuracy %", 1}, accuracy)
			table.add(row, column{"cost", 0}, cost)
			table.add(row, column{"random mix: accuracy %", 1}, soloAccuracy+share*(teamAccuracy-soloAccuracy))
			table.add(row, column{"random mix: cost", 0}, soloCost+share*(teamCost-soloCost))
			table.add(row, column{"random mix of equal cost: accuracy %", 1}, soloAccuracy+(cost-soloCost)/(teamCost-soloCost)*(teamAccuracy-soloAccuracy))
		}
		return nil
	})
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
