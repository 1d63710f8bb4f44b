package evaluation

import (
	"math/rand/v2"

	"cadmas/core"
	"cadmas/internal/team/roles"
)

// wired returns the first n roles of the pool, with an edge wherever linked
// says so. Those that no later role hears are heard by the summarizer.
func wired(pool roles.Pool, n, rounds int, linked func(from, to int) bool) core.Team {
	team, members := core.Team{Rounds: rounds}, pool.Roles[:min(n, len(pool.Roles))]
	for from, role := range members {
		team.Roles = append(team.Roles, core.Role{Name: role.Name})
		heard := false
		for to, listener := range members {
			if from != to && linked(from, to) {
				team.Edges, heard = append(team.Edges, core.Edge{From: role.Name, To: listener.Name}), heard || to > from
			}
		}
		if !heard || rounds > 1 {
			team.Edges = append(team.Edges, core.Edge{From: role.Name, To: pool.Summarizer.Name})
		}
	}
	team.Roles = append(team.Roles, core.Role{Name: pool.Summarizer.Name})
	return team
}

type shape struct {
	name string
	team func() core.Team
}

// shapes are the paper's baselines with a fixed pattern.
func shapes(pool roles.Pool, rng *rand.Rand) []shape {
	n := len(pool.Roles)
	all := func(linked func(from, to int) bool) func() core.Team {
		return func() core.Team { return wired(pool, n, 1, linked) }
	}
	return []shape{
		{"single agent", func() core.Team { return core.Team{Rounds: 1, Roles: []core.Role{{Name: pool.Roles[0].Name}}} }},
		{"debate, 3 roles and 2 rounds", func() core.Team { return wired(pool, 3, 2, func(int, int) bool { return true }) }},
		{"chain", all(func(from, to int) bool { return to == from+1 })},
		// Counted from the last role, each is heard by its parent in a binary heap.
		{"tree", all(func(from, to int) bool { return n-to == (n-from)/2 })},
		{"complete", all(func(from, to int) bool { return from < to })},
		{"random", all(func(from, to int) bool { return from < to && rng.IntN(2) == 0 })},
	}
}
