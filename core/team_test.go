package core_test

import (
	"reflect"
	"testing"

	"cadmas/core"
)

func TestChain(t *testing.T) {
	a, b, c, d := core.Role{Name: "a", Activation: 0.2}, core.Role{Name: "b", Activation: 0.2},
		core.Role{Name: "c", Activation: 1}, core.Role{Name: "d"}
	link := func(from, to string) core.Edge { return core.Edge{From: from, To: to, Probability: 1} }
	for _, tt := range []struct {
		name       string
		competence float64
		roles      []core.Role
		edges      []core.Edge
	}{
		{"a sure backbone still gets the nearest role", 1, []core.Role{c}, nil},
		{"1.4 roles round down", 0.65, []core.Role{c}, nil},
		{"a tie goes to the earlier role, and the pool's order is kept", 0.5, []core.Role{a, c}, []core.Edge{link("a", "c")}},
		{"a hopeless backbone gets every role", 0, []core.Role{a, b, c, d}, []core.Edge{link("a", "b"), link("b", "c"), link("c", "d")}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			want := core.Team{Rounds: 1, Roles: tt.roles, Edges: tt.edges}
			if got := core.Chain([]core.Role{a, b, c, d}, tt.competence); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}
