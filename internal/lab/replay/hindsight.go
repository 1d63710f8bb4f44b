package replay

import (
	"gonum.org/v1/gonum/floats"

	"cadmas/internal/lab/episode"
)

// addHindsight sets each step's rates and regrets from the scores of the whole
// episode, and returns the best single agent.
func addHindsight(e episode.Episode) int {
	totals, rates, tasks := make([]float64, len(e.Team)), map[string][]float64{}, map[string]float64{}
	for _, step := range e.Steps {
		if rates[step.Context] == nil {
			rates[step.Context] = make([]float64, len(e.Team))
		}
		floats.Add(totals, step.Scores)
		floats.Add(rates[step.Context], step.Scores)
		tasks[step.Context]++
	}
	for context, sums := range rates {
		floats.Scale(1/tasks[context], sums)
	}
	best := floats.MaxIdx(totals)
	for i := range e.Steps {
		step := &e.Steps[i]
		step.Rates, step.Regrets = rates[step.Context], make([]float64, len(e.Team))
		for agent, score := range step.Scores {
			step.Regrets[agent] = step.Scores[best] - score
		}
	}
	return best
}
