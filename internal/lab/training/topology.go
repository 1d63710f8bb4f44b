package training

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"cadmas/core"
	"cadmas/internal/lab/execution"
	"cadmas/internal/team/competence"
	"cadmas/internal/team/roles"
	"cadmas/internal/team/topology"
)

// countedPlans is how many plans the report counts the edges of.
const countedPlans = 2000

// Case is one backbone on one query, as Stage II sees it.
type Case struct {
	topology.Example
	task     int
	backbone string
}

// Cases applies Stage I to every backbone on every query.
func (c *Corpus) Cases(stageOne competence.Trained) []Case {
	var cases []Case
	for i, example := range c.Examples {
		relevance := roles.Relevance(example.Vector, c.roleVectors)
		for _, backbone := range slices.Sorted(maps.Keys(example.Success)) {
			query := topology.Query{Relevance: relevance, State: stageOne.Estimate(stageOne.Queries[i], c.Fingerprints[backbone]).State}
			cases = append(cases, Case{topology.Example{Query: query, Success: example.Success[backbone]}, i, backbone})
		}
	}
	return cases
}

func (c *Corpus) untrained() *topology.Model {
	var profiles [][]float64
	for _, role := range c.roleVectors {
		profiles = append(profiles, roles.Relevance(role, c.roleVectors))
	}
	return topology.New(c.options.Pool, profiles, c.options.Rounds, c.options.stream(2))
}

// Topology trains Stage II.
func (c *Corpus) Topology(ctx context.Context, cases []Case) (*topology.Model, error) {
	o, model := c.options, c.untrained()
	if err := model.TrainActivation(ctx, examplesOf(cases), o.stream(3)); err != nil {
		return nil, err
	}
	o.reportf("Trained the activation of %d roles.", len(o.Pool.Roles))

	runner, kind := o.Runner, "real"
	if runner == nil {
		runner, kind = execution.NewSimulator(c.tasks, o.stream(4)), "simulated"
	} else {
		cases = slices.DeleteFunc(slices.Clone(cases), func(k Case) bool { return !slices.Contains(o.Backbones, k.backbone) })
	}
	var runs, tokens int
	var scores float64
	err := model.TrainGraph(ctx, examplesOf(cases), o.Rollouts, func(i int, team core.Team) (float64, error) {
		task := c.tasks[cases[i].task]
		result, err := runner.Run(ctx, team, cases[i].backbone, task)
		if err != nil {
			o.reportf("A rollout on task %q failed: %v", task.ID, err)
			return 0, fmt.Errorf("rollouts keep failing, last on task %q: %w", task.ID, err)
		}
		runs, tokens, scores = runs+1, tokens+result.Tokens, scores+result.Score
		if o.Progress != nil {
			o.Progress(result.Tokens)
		}
		return result.Score, nil
	}, o.stream(5))
	if err != nil {
		return nil, err
	}
	if runs == 0 {
		o.reportf("Every query gets a single role, so the graph generator is untrained; add harder tasks or weaker backbones.")
	} else {
		o.reportf("Trained the graph generator on %d %s rollouts, which scored %.2f and took %d tokens.", runs, kind, scores/float64(runs), tokens)
		kept, allowed := model.EdgesKept(examplesOf(cases[:min(len(cases), countedPlans)]))
		o.reportf("In a sample of plans, %d of %d possible edges between roles proved worth their cost. The summarizer hears every role.", kept, allowed)
	}
	return model, nil
}

func examplesOf(cases []Case) []topology.Example {
	examples := make([]topology.Example, len(cases))
	for i, k := range cases {
		examples[i] = k.Example
	}
	return examples
}
