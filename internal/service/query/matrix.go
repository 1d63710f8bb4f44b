package query

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
)

const matrixColumns = 24

// Matrix returns what is believed of every agent in the busiest contexts.
func (r *Reader) Matrix(_ context.Context, q contract.MatrixQuery) (contract.Matrix, error) {
	if err := q.Validate(); err != nil {
		return contract.Matrix{}, err
	}
	namespace, skill := contract.NamespaceOf(q.Namespace), contract.CleanSkill(q.Skill)
	var buckets []fold.Traffic
	bySkill := map[string]int{}
	each(r.ledger, namespace, func(state *fold.State) iter.Seq[fold.Traffic] { return state.Trends.Traffic() }, func(b fold.Traffic) {
		if bySkill[b.Skill] += b.Outcomes; skill == "" || b.Skill == skill {
			buckets = append(buckets, b)
		}
	})
	skills := slices.SortedFunc(maps.Keys(bySkill), func(a, b string) int { return cmp.Or(bySkill[b]-bySkill[a], strings.Compare(a, b)) })
	matrix := contract.Matrix{
		Skills:   append([]string{}, skills[:min(len(skills), contract.MaxSkills)]...),
		Contexts: len(buckets),
		Columns:  []contract.Column{},
	}

	slices.SortFunc(buckets, func(a, b fold.Traffic) int {
		return cmp.Or(b.Outcomes-a.Outcomes, strings.Compare(a.Skill, b.Skill), a.Context.Compare(b.Context))
	})
	buckets = buckets[:min(len(buckets), matrixColumns)]
	slices.SortFunc(buckets, func(a, b fold.Traffic) int {
		return cmp.Or(strings.Compare(a.Skill, b.Skill), difficulty(a.Context)-difficulty(b.Context), a.Context.Compare(b.Context))
	})
	for _, b := range buckets {
		// One view a column, so that no outcome waits for the whole matrix.
		r.ledger.View(namespace, func(state *fold.State) {
			matrix.Columns = append(matrix.Columns, contract.Column{Skill: b.Skill, Context: b.Context.Labels(), Agents: r.estimates(state, b.Bucket)})
		})
	}
	return matrix, nil
}

func difficulty(c core.Context) int {
	return slices.Index([]string{"easy", "medium", "hard"}, c.Labels()["difficulty"])
}

// estimates rates the agents that have an outcome in a bucket, the best first.
func (r *Reader) estimates(state *fold.State, b fold.Bucket) []contract.AgentEstimate {
	all := []contract.AgentEstimate{}
	for agent := range state.Seen {
		if c := (core.Cell{Agent: agent, Skill: b.Skill, Context: b.Context}); state.Evidence("").Observations(c) > 0 {
			e := contract.AgentEstimate{Agent: agent, Estimate: contract.EstimateOf(r.belief(state, "", c)), Terms: termsOf(state, c)}
			if changes := state.Trends.ChangesIn(c); len(changes) > 0 {
				e.LastChange = new(changeOf(changes[len(changes)-1]))
			}
			all = append(all, e)
		}
	}
	slices.SortFunc(all, func(a, b contract.AgentEstimate) int {
		return cmp.Or(cmp.Compare(b.Mean, a.Mean), strings.Compare(a.Agent, b.Agent))
	})
	return all
}

func termsOf(state *fold.State, c core.Cell) contract.Terms {
	agent, _ := state.Agent(c.Agent)
	usage := state.Evidence("").UsageIn(c.Agent, c.Skill)
	return contract.Terms{Cost: cmp.Or(usage.Cost, agent.Cost), Tokens: usage.Tokens, Disabled: agent.Disabled}
}

// Cell returns one belief with its history and the other agents' in its context.
func (r *Reader) Cell(_ context.Context, q contract.CellQuery) (contract.CellHistory, error) {
	c, err := q.Cell()
	if err != nil {
		return contract.CellHistory{}, err
	}
	history := contract.CellHistory{
		Belief:  contract.Belief{Agent: c.Agent, Skill: c.Skill, Context: c.Context.Labels()},
		Runs:    []contract.Run{},
		Changes: []contract.Change{},
	}
	r.ledger.View(contract.NamespaceOf(q.Namespace), func(state *fold.State) {
		if !state.Knows(c.Agent) {
			err = contract.AgentNotFound.Errorf("agent %q is not registered and has no outcome; check the name and the namespace", c.Agent)
			return
		}
		history.Estimate, history.Terms = contract.EstimateOf(r.belief(state, "", c)), termsOf(state, c)
		history.Rivals = slices.DeleteFunc(r.estimates(state, fold.Bucket{Skill: c.Skill, Context: c.Context}),
			func(e contract.AgentEstimate) bool { return e.Agent == c.Agent })
		for _, d := range state.Trends.ChangesIn(c) {
			history.Changes = append(history.Changes, changeOf(d))
		}
		for _, run := range state.Trends.History(c) {
			history.Runs = append(history.Runs, contract.Run{
				First: time.Unix(0, run.First).UTC(), Last: time.Unix(0, run.Last).UTC(),
				Outcomes: run.Outcomes, Success: run.Score / float64(run.Outcomes),
			})
		}
	})
	return history, err
}
