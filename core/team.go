package core

import (
	"cmp"
	"math"
	"slices"
)

// Team is a plan for one query: who takes part, and who hears whom.
type Team struct {
	// Rounds is how many times the roles speak before the answer is given.
	Rounds int
	// Roles is in speaking order. The last one gives the team's answer.
	Roles []Role
	Edges []Edge
}

// Role is a part in a team.
type Role struct {
	Name string
	// Activation, from 0 to 1, is how much the query calls for this role.
	Activation float64
}

// Edge says that the role To hears the role From.
type Edge struct {
	From, To    string
	Probability float64
}

// Chain sizes a team with no trained model. Of the N roles in pool it takes the
// max(1, round(N·(1−competence))) most activated, the earlier on a tie, and
// links them in the pool's order.
func Chain(pool []Role, competence float64) Team {
	size := max(1, int(math.Round(float64(len(pool))*(1-competence))))
	ranked := slices.Clone(pool)
	slices.SortStableFunc(ranked, func(a, b Role) int { return cmp.Compare(b.Activation, a.Activation) })
	chosen := ranked[:min(size, len(pool))]

	team := Team{Rounds: 1}
	for _, role := range pool {
		if !slices.Contains(chosen, role) {
			continue
		}
		if n := len(team.Roles); n > 0 {
			team.Edges = append(team.Edges, Edge{team.Roles[n-1].Name, role.Name, 1})
		}
		team.Roles = append(team.Roles, role)
	}
	return team
}
