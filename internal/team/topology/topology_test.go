package topology

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"cadmas/core"
	"cadmas/internal/team/competence"
	"cadmas/internal/team/neural"
	"cadmas/internal/team/roles"
	"cadmas/internal/testkit/neuraltest"
)

func random(n int, rng *rand.Rand) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.Float64()
	}
	return values
}

// untrained returns a model of three roles, and an example for it. A large bias
// activates all the roles, and a very negative one none.
func untrained(bias float64, rng *rand.Rand) (*Model, Example) {
	pool := roles.Default()
	pool.Roles = pool.Roles[:3]
	m := New(pool, [][]float64{{1, 0.1, 0}, {0, 1, 0.2}, {0.1, 0, 1}}, 2, rng)
	m.Activator.Out.Weights[hidden] = bias
	return m, Example{Query{random(3, rng), random(competence.Width, rng)}, 0.7}
}

func TestActivationGradient(t *testing.T) {
	m, e := untrained(0, rand.New(rand.NewPCG(1, 1)))
	neuraltest.CheckGradient(t, m.Activator.layers(), func(tape *neural.Tape) float64 { return m.Activator.loss(tape, e, m.Profiles) })
}

func TestGraphGradient(t *testing.T) {
	m, e := untrained(9, rand.New(rand.NewPCG(1, 1)))
	m.Generator.Edge = neural.NewLayer(3*hidden, 1, rand.New(rand.NewPCG(2, 2)))
	active, rollouts := m.activeRoles(e.Query), []rollout{{[]bool{true, false, true}, 1}, {[]bool{false, false, true}, 0}, {[]bool{true, true, false}, 0.5}}
	neuraltest.CheckGradient(t, m.Generator.layers(), func(tape *neural.Tape) float64 {
		return graphLoss(m.Generator.links(tape, e.Query, active), rollouts, e.Success, 0.3)
	})
}

func TestAnyWeightsGiveAValidTeam(t *testing.T) {
	sizes := map[int]bool{}
	for seed := range uint64(500) {
		m, e := untrained(0, rand.New(rand.NewPCG(seed, 1)))
		m.Generator.Edge = neural.NewLayer(3*hidden, 1, rand.New(rand.NewPCG(seed, 2)))
		team := m.Plan(e.Query)
		at := func(name string) int {
			return slices.IndexFunc(team.Roles, func(r core.Role) bool { return r.Name == name })
		}
		heard := map[int]bool{}
		for _, edge := range team.Edges {
			if heard[at(edge.From)] = true; at(edge.From) < 0 || at(edge.From) >= at(edge.To) {
				t.Fatalf("seed %d: %+v does not run forwards in %+v", seed, edge, team.Roles)
			}
		}
		// With forward edges only, a role that is heard reaches the last.
		if sizes[len(team.Roles)] = true; len(heard) != len(team.Roles)-1 {
			t.Fatalf("seed %d: a role is not heard in %+v", seed, team)
		}
	}
	if !sizes[1] || !sizes[3] || !sizes[4] {
		t.Errorf("only the sizes %v were tried", sizes)
	}
}

func TestReinforceKeepsTheEdgeThatHelpsAndDropsThoseThatOnlyCost(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	m, e := untrained(9, rng)
	among := func(team core.Team) (edges []string) {
		for _, edge := range team.Edges {
			if edge.To != "summarizer" {
				edges = append(edges, edge.From+">"+edge.To)
			}
		}
		return edges
	}
	for _, useful := range []string{"analyst>programmer", "mathematician>programmer"} {
		m.Generator = New(m.Pool, m.Profiles, 1, rng).Generator
		runs := 0
		err := m.TrainGraph(t.Context(), []Example{e}, 2000, func(_ int, team core.Team) (float64, error) {
			if runs++; slices.Contains(among(team), useful) {
				return 0.52, nil
			}
			return 0.5, nil
		}, rng)
		if got := among(m.Plan(e.Query)); err != nil || runs != 2000 || !slices.Equal(got, []string{useful}) {
			t.Errorf("got %v after %d rollouts, error %v; want %s alone", got, runs, err, useful)
		}
	}
}

func TestNoisyRolloutsGiveTheEdgeThatHelpsAndNoneWhereNoneDoes(t *testing.T) {
	useful := func(edge core.Edge) bool { return edge.From == "analyst" && edge.To == "programmer" }
	// Edges share their weights, so a useful one may bring one neighbour along.
	for gain, most := range map[float64]int{0: 0, 0.15: 2} {
		for seed := range uint64(5) {
			rng := rand.New(rand.NewPCG(seed, 4))
			m, e := untrained(9, rng)
			err := m.TrainGraph(t.Context(), []Example{e}, 4000, func(_ int, team core.Team) (float64, error) {
				if draw := rng.Float64(); draw < 0.4 || draw < 0.4+gain && slices.ContainsFunc(team.Edges, useful) {
					return 1, nil
				}
				return 0, nil
			}, rng)
			edges := m.Plan(e.Query).Edges
			if kept, _ := m.EdgesKept([]Example{e}); err != nil || kept > most || slices.ContainsFunc(edges, useful) != (gain > 0) {
				t.Errorf("seed %d, with a gain of %v: got %v, error %v", seed, gain, edges, err)
			}
		}
	}
}

func TestRolloutsAreSpentOnlyOnTeamsAndStopWhenAllFail(t *testing.T) {
	broken := errors.New("the endpoint is down")
	for bias, want := range map[float64]error{-9: nil, 9: broken} {
		rng := rand.New(rand.NewPCG(3, 3))
		m, e := untrained(bias, rng)
		if err := m.TrainGraph(t.Context(), []Example{e}, 40, func(int, core.Team) (float64, error) { return 0, broken }, rng); !errors.Is(err, want) {
			t.Errorf("bias %v: got %v, want %v", bias, err, want)
		}
	}
}

func TestOneFailedRolloutDoesNotWasteTheOthers(t *testing.T) {
	rng, runs := rand.New(rand.NewPCG(3, 3)), 0
	m, e := untrained(9, rng)
	err := m.TrainGraph(t.Context(), []Example{e}, 40, func(int, core.Team) (float64, error) {
		if runs++; runs == 8 {
			return 0, errors.New("the context is full")
		}
		return 1, nil
	}, rng)
	if err != nil || runs != 40 {
		t.Errorf("got %d rollouts, error %v", runs, err)
	}
}
