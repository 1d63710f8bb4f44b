// Package topology turns a backbone's competence on a query into a team: which
// roles are active and who hears whom. It is Stage II of the competence-aware
// orchestration paper, whose equation numbers it uses.
//
// Texts enter as their relevance to each role of the pool. That keeps all that
// an encoder knows about tasks and roles, in a handful of dimensions.
package topology

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"cadmas/core"
	"cadmas/internal/team/competence"
	"cadmas/internal/team/neural"
	"cadmas/internal/team/roles"
)

// The choices that the paper leaves open. ../README.md gives the reasons.
const (
	// threshold is the activation that a role needs, and the probability that an edge needs.
	threshold = 0.5
	// modulation is α (Eq. 11).
	modulation = 0.5
	hidden     = 16
)

// Model is a trained Stage II. It is safe for concurrent use.
type Model struct {
	Pool   roles.Pool `json:"pool"`
	Rounds int        `json:"rounds"`
	// Profiles holds h_i for each role: its relevance to every role.
	Profiles  [][]float64 `json:"profiles"`
	Activator activator   `json:"activator"`
	Generator generator   `json:"generator"`
}

// Query is what a team is planned from.
type Query struct {
	// Relevance is V_t, from [roles.Relevance].
	Relevance []float64
	// State is h_tcc.
	State []float64
}

// New returns an untrained model.
func New(pool roles.Pool, profiles [][]float64, rounds int, rng *rand.Rand) *Model {
	n := len(pool.Roles)
	return &Model{
		Pool: pool, Rounds: rounds, Profiles: profiles,
		Activator: activator{
			Task:   neural.Diagonal(n, n, 1),
			Role:   neural.Diagonal(n, n, 1),
			Hidden: neural.NewLayer(n+competence.Width, hidden, rng),
			Out:    neural.NewLayer(hidden, 1, rng),
		},
		Generator: newGenerator(n, rng),
	}
}

// Whole reports whether a model that was read from a file can be used.
func (m *Model) Whole() bool {
	if m == nil || m.Pool.Validate() != nil || m.Rounds < 1 || len(m.Profiles) != len(m.Pool.Roles) {
		return false
	}
	fresh := New(m.Pool, nil, 1, rand.New(rand.NewPCG(0, 0)))
	return !slices.ContainsFunc(m.Profiles, func(h []float64) bool { return len(h) != len(m.Profiles) }) &&
		neural.SameShape(m.Activator.layers(), fresh.Activator.layers()) &&
		neural.SameShape(m.Generator.layers(), fresh.Generator.layers())
}

// Plan returns the likeliest team for a query.
func (m *Model) Plan(q Query) core.Team { return m.connect(q, m.activeRoles(q)) }

// PlanOfSize returns the likeliest team of the n most activated roles, and any summarizer.
func (m *Model) PlanOfSize(q Query, n int) core.Team {
	return m.connect(q, mostActive(m.members(q), n))
}

func (m *Model) connect(q Query, active []member) core.Team {
	links := m.Generator.links(nil, q, active)
	return m.team(active, slices.DeleteFunc(links, func(l link) bool { return l.probability() < threshold }))
}

// member is a role on one query.
type member struct {
	core.Role
	// gated is h'_i (Eq. 5).
	gated []float64
}

func (m *Model) members(q Query) []member {
	activation, gated := m.Activator.activate(nil, q, m.Profiles)
	all := make([]member, len(gated))
	for i, a := range activation.Value {
		all[i] = member{core.Role{Name: m.Pool.Roles[i].Name, Activation: a}, gated[i].Value}
	}
	return all
}

// activeRoles returns the roles above the threshold, and always the most activated.
func (m *Model) activeRoles(q Query) []member {
	all := m.members(q)
	above := slices.DeleteFunc(slices.Clone(all), func(a member) bool { return a.Activation < threshold })
	return mostActive(all, max(len(above), 1))
}

// mostActive keeps n members in their order, and the earlier on a tie.
func mostActive(all []member, n int) []member {
	ranked := slices.Clone(all)
	slices.SortStableFunc(ranked, func(a, b member) int { return cmp.Compare(b.Activation, a.Activation) })
	return slices.DeleteFunc(all, func(a member) bool {
		return slices.IndexFunc(ranked, func(b member) bool { return a.Name == b.Name }) >= n
	})
}

// team joins the members by links. Several members get the summarizer, who
// hears them all, so every role reaches the one that answers.
func (m *Model) team(active []member, links []link) core.Team {
	if len(active) == 1 {
		return core.Team{Rounds: 1, Roles: []core.Role{active[0].Role}}
	}
	team, summarizer := core.Team{Rounds: m.Rounds}, core.Role{Name: m.Pool.Summarizer.Name, Activation: 1}
	for _, l := range links {
		team.Edges = append(team.Edges, core.Edge{From: active[l.from].Name, To: active[l.to].Name, Probability: l.probability()})
	}
	for _, a := range active {
		team.Roles = append(team.Roles, a.Role)
		team.Edges = append(team.Edges, core.Edge{From: a.Name, To: summarizer.Name, Probability: 1})
	}
	team.Roles = append(team.Roles, summarizer)
	return team
}
