package execution_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"cadmas/core"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/execution"
)

func TestSimulator(t *testing.T) {
	// Backbone a fails where its only peer succeeds, so its solo rate is one half.
	task := dataset.Task{Text: strings.Repeat("x", 400), Outcomes: map[string]float64{"a": 0, "b": 1}}
	simulator := execution.NewSimulator([]dataset.Task{task}, rand.New(rand.NewPCG(1, 2)))
	team := func(rounds int, edges ...core.Edge) func() execution.Result {
		roles := []core.Role{{Name: "first"}, {Name: "last"}}
		return func() execution.Result {
			result, _ := simulator.Run(t.Context(), core.Team{Rounds: rounds, Roles: roles[1-len(edges):], Edges: edges}, "a", task)
			return result
		}
	}
	for _, tt := range []struct {
		name     string
		run      func() execution.Result
		accuracy float64
		tokens   int
	}{
		{"one role succeeds at the solo rate", team(1), 0.5, 410},
		{"one role speaks once, whatever the rounds", team(3), 0.5, 410},
		// Two drafts are independent three times in four, and then differ half
		// the time; the right one wins 1.5/2.5 of those: 0.5 + 0.375·0.1.
		{"a second role gains where the drafts differ", team(1, core.Edge{From: "first", To: "last"}), 0.5375, 410 + 660},
		{"a vote of one is a single call", func() execution.Result { return simulator.Vote(1, "a", task) }, 0.5, 410},
	} {
		t.Run(tt.name, func(t *testing.T) {
			const runs = 40_000
			var accuracy float64
			for range runs {
				accuracy += tt.run().Score / runs
			}
			if tokens := tt.run().Tokens; math.Abs(accuracy-tt.accuracy) > 0.01 || tokens != tt.tokens {
				t.Errorf("got %.4f with %d tokens, want %.4f with %d", accuracy, tokens, tt.accuracy, tt.tokens)
			}
		})
	}
}
