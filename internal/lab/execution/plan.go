package execution

import (
	"errors"
	"fmt"
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
)

// MaxRounds bounds what one plan can cost.
const MaxRounds = 10

// TeamOf returns the team in a plan, which a user may have edited, and the
// system message of each role.
func TeamOf(plan contract.Team) (team core.Team, prompts map[string]string, err error) {
	if len(plan.Roles) == 0 {
		return team, nil, errors.New("the plan has no roles; give it what POST /v1/teams answered")
	}
	if plan.Rounds < 1 || plan.Rounds > MaxRounds {
		return team, nil, fmt.Errorf("the plan has %d rounds; use 1 to %d", plan.Rounds, MaxRounds)
	}
	team, prompts = core.Team{Rounds: plan.Rounds}, map[string]string{}
	var order []string
	for _, role := range plan.Roles {
		if slices.Contains(order, role.Name) {
			return team, nil, fmt.Errorf("the plan has two roles named %q; rename one", role.Name)
		}
		order, prompts[role.Name] = append(order, role.Name), role.Prompt
		team.Roles = append(team.Roles, core.Role{Name: role.Name, Activation: role.Activation})
	}
	for _, edge := range plan.Edges {
		if from := slices.Index(order, edge.From); from < 0 || from >= slices.Index(order, edge.To) {
			return team, nil, fmt.Errorf("the plan has an edge from %q to %q; each must go from one of %q to a later one", edge.From, edge.To, order)
		}
		team.Edges = append(team.Edges, core.Edge(edge))
	}
	for _, name := range order[:len(order)-1] {
		if !slices.ContainsFunc(team.Edges, func(e core.Edge) bool { return e.From == name }) {
			return team, nil, fmt.Errorf("no role of the plan hears %q; add an edge from it, or remove it", name)
		}
	}
	return team, prompts, nil
}
