// Package trainingtest makes up recorded outcomes whose truth is known.
package trainingtest

import (
	"fmt"
	"math/rand/v2"

	"cadmas/internal/encoder"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/training"
	"cadmas/internal/team/neural"
	"cadmas/internal/team/roles"
)

// The backbones at the ends of m0 to m7, and queries at the ends of the scale.
const (
	Weak   = "m0"
	Strong = "m7"
	Easy   = "Calculate the total of this trivial sum"
	Hard   = "Calculate the total of this fiendish sum"
)

// Tasks returns 400 tasks in two skills. One word in each text gives its
// difficulty, and success follows the backbone's ability less that.
func Tasks() []dataset.Task {
	rng := rand.New(rand.NewPCG(7, 7))
	tasks := make([]dataset.Task, 400)
	for i := range tasks {
		skill, level := i%2, i/2%5
		task := dataset.Task{
			ID:    fmt.Sprint(i),
			Skill: []string{"math", "code"}[skill],
			Text: fmt.Sprintf([]string{"Calculate the total of this %s sum, number %d", "Debug this %s Python function, ticket %d"}[skill],
				[]string{"trivial", "simple", "usual", "tricky", "fiendish"}[level], i),
			Expected: fmt.Sprint(i),
			Outcomes: map[string]float64{}, Costs: map[string]float64{},
		}
		for ability := range 8 {
			name := fmt.Sprint("m", ability)
			task.Outcomes[name], task.Costs[name] = 0, float64(100*(1+ability))
			if rng.Float64() < neural.Sigmoid(0.7*(float64(ability)-3.5)-float64(level-2)) {
				task.Outcomes[name] = 1
			}
		}
		tasks[i] = task
	}
	return tasks
}

// Options train quickly, on the simulator.
func Options() training.Options {
	return training.Options{Seed: 1, Encoder: encoder.NGrams{}, Pool: roles.Default(), Rounds: 1, Rollouts: 200}
}
