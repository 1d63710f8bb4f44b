package episode

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"cadmas/internal/contract"
)

// divergence asks, as each agent in turn, what it believes of every agent. It
// returns the widest gap between two observers, averaged over agents and contexts.
func (p Player) divergence(ctx context.Context, e Episode) (float64, error) {
	tasks := map[string]contract.Task{}
	for _, step := range e.Steps {
		tasks[fmt.Sprint(step.Task.Skill, step.Task.Context)] = step.Task
	}
	team, sum := e.names(), 0.0
	for _, key := range slices.Sorted(maps.Keys(tasks)) {
		means := map[string][]float64{}
		for _, observer := range team {
			d, err := p.Router.Handoff(ctx, contract.Handoff{Namespace: p.Namespace, Task: new(tasks[key]), Candidates: team, From: observer, DryRun: true})
			if err != nil {
				return 0, fmt.Errorf("read the beliefs of %q: %w", observer, err)
			}
			for _, c := range d.Candidates {
				means[c.Agent] = append(means[c.Agent], c.Mean)
			}
		}
		for _, agent := range slices.Sorted(maps.Keys(means)) {
			sum += slices.Max(means[agent]) - slices.Min(means[agent])
		}
	}
	return sum / float64(len(tasks)*len(team)), nil
}
