package evaluation

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"

	"cadmas/core"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/execution"
	"cadmas/internal/lab/training"
	"cadmas/internal/team/competence"
	"cadmas/internal/team/probe"
	"cadmas/internal/team/roles"
	"cadmas/internal/team/topology"
)

// repeats is how often the simulator runs each team.
const repeats = 5

// Teams trains both stages, and returns the sizes of the teams that they plan
// and how those and the baselines do in the simulator.
func (s Study) Teams(ctx context.Context) (sizes, results *Table, err error) {
	sizes = &Table{Title: "Roles in a planned team, on unseen queries and backbones, by thirds of recorded success", shared: overSplits}
	results = &Table{Title: "SIMULATED accuracy and tokens a query, on unseen queries and backbones; any gain of a team is assumed", shared: overSplits}
	return sizes, results, s.each(ctx, func(p *split) error {
		plans, err := p.planners(ctx)
		if err != nil {
			return err
		}
		strength := probe.Strengths(p.test)
		slices.SortStableFunc(p.unseen, func(a, b string) int { return cmp.Compare(strength[b], strength[a]) })
		third := (len(p.unseen) + 2) / 3
		groups := []group{{"strong", p.unseen[:third]}, {"weak", p.unseen[len(p.unseen)-third:]}}
		p.measureSizes(sizes, groups, plans[0])

		simulator := execution.NewSimulator(s.Tasks, p.rng)
		for _, shape := range shapes(p.options.Pool, p.rng) {
			plans = append(plans, plan{shape.name, func(int, string) core.Team { return shape.team() }})
		}
		for _, plan := range plans {
			p.simulate(results, plan.name, groups, func(i int, backbone string) (runs [repeats]execution.Result) {
				team := plan.team(i, backbone)
				for k := range runs {
					runs[k], _ = simulator.Run(ctx, team, backbone, p.test[i]) // it never fails
				}
				return runs
			})
		}
		p.simulate(results, "self-consistency, 5 samples", groups, func(i int, backbone string) (runs [repeats]execution.Result) {
			for k := range runs {
				runs[k] = simulator.Vote(5, backbone, p.test[i])
			}
			return runs
		})
		return nil
	})
}

type group struct {
	name      string
	backbones []string
}

// plan is one way to get a team for a test query.
type plan struct {
	name string
	team func(query int, backbone string) core.Team
}

// planners returns the trained model, the same without competence, and the heuristic.
func (p *split) planners(ctx context.Context) ([]plan, error) {
	cases := p.corpus.Cases(p.stageOne)
	aware, err := p.corpus.Topology(ctx, cases)
	if err != nil {
		return nil, err
	}
	var mean float64
	for _, c := range cases {
		mean += c.Success / float64(len(cases))
	}
	blind, err := p.corpus.Topology(ctx, blinded(cases, mean))
	if err != nil {
		return nil, err
	}
	// Told that no query is solved alone, Stage II activates every role and only
	// learns the edges, much like the paper's main baseline, G-Designer.
	full, err := p.corpus.Topology(ctx, blinded(cases, 0))
	if err != nil {
		return nil, err
	}
	roleVectors := p.corpus.Model(p.stageOne).RoleVectors
	queries, relevance := make([]competence.Query, len(p.test)), make([][]float64, len(p.test))
	bySkill := map[string][]dataset.Task{}
	for i, v := range p.vectors {
		queries[i], relevance[i] = p.stageOne.Read(v), roles.Relevance(v, roleVectors)
		bySkill[p.test[i].Skill] = append(bySkill[p.test[i].Skill], p.test[i])
	}
	beliefs := map[string]map[string]float64{}
	for skill, tasks := range bySkill {
		beliefs[skill] = probe.Strengths(tasks)
	}
	return []plan{
		{"trained model", func(i int, backbone string) core.Team {
			return aware.Plan(topology.Query{Relevance: relevance[i], State: p.stageOne.Estimate(queries[i], p.prints[backbone]).State})
		}},
		{"competence-blind", func(i int, _ string) core.Team {
			return blind.Plan(topology.Query{Relevance: relevance[i], State: make([]float64, competence.Width)})
		}},
		{"competence-blind, all roles", func(i int, _ string) core.Team {
			return full.Plan(topology.Query{Relevance: relevance[i], State: make([]float64, competence.Width)})
		}},
		{"heuristic, with settled beliefs", func(i int, backbone string) core.Team {
			var pool []core.Role
			for k, role := range p.options.Pool.Roles {
				pool = append(pool, core.Role{Name: role.Name, Activation: relevance[i][k]})
			}
			return core.Chain(pool, beliefs[p.test[i].Skill][backbone])
		}},
	}, nil
}

// blinded takes the competence out of each case, and gives all one solo rate.
func blinded(cases []training.Case, success float64) []training.Case {
	blind, nothing := slices.Clone(cases), make([]float64, competence.Width)
	for i := range blind {
		blind[i].State, blind[i].Success = nothing, success
	}
	return blind
}

// measureSizes sorts by recorded success, not by the model's own prediction,
// against which size would fall by construction.
func (p *split) measureSizes(table *Table, groups []group, trained plan) {
	order, ease := make([]int, len(p.test)), make([]float64, len(p.test))
	for i, task := range p.test {
		order[i], ease[i] = i, stat.Mean(slices.Sorted(maps.Values(task.Outcomes)), nil)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ease[b], ease[a]) })
	for _, g := range groups {
		for k, name := range []string{"easy queries", "middling queries", "hard queries"} {
			var sizes []float64
			for _, i := range order[k*len(order)/3 : (k+1)*len(order)/3] {
				for _, backbone := range g.backbones {
					sizes = append(sizes, float64(len(trained.team(i, backbone).Roles)))
				}
			}
			table.add(g.name+" backbones", column{name, 2}, stat.Mean(sizes, nil))
		}
	}
}

func (p *split) simulate(table *Table, row string, groups []group, run func(query int, backbone string) [repeats]execution.Result) {
	for _, g := range groups {
		var scores, tokens []float64
		for i, task := range p.test {
			for _, backbone := range g.backbones {
				if _, ran := task.Outcomes[backbone]; !ran {
					continue
				}
				for _, result := range run(i, backbone) {
					scores, tokens = append(scores, result.Score), append(tokens, float64(result.Tokens))
				}
			}
		}
		table.add(row, column{g.name + ": accuracy %", 1}, 100*stat.Mean(scores, nil))
		table.add(row, column{g.name + ": tokens", 0}, stat.Mean(tokens, nil))
	}
}
