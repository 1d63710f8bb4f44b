package episode_test

import (
	"slices"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
)

// judged has four kinds of task. The judge passes cheap's wrong answer to the
// second, and fails dear's right answer to the fourth.
func judged(rounds int, successValue float64) episode.Episode {
	e := episode.Episode{Seed: 1, Team: []episode.Member{{Name: "cheap"}, {Name: "dear"}}, Attempts: 3, SuccessValue: successValue}
	for _, kind := range []struct {
		scores   []float64
		verdicts []bool
	}{
		{[]float64{1, 1}, []bool{true, true}},
		{[]float64{0, 1}, []bool{true, true}},
		{[]float64{0, 1}, []bool{false, true}},
		{[]float64{0, 1}, []bool{false, false}},
	} {
		e.Steps = append(e.Steps, episode.Step{
			Task: contract.Task{Skill: "code", Context: contract.Labels{}}, Rates: []float64{0.25, 1},
			Scores: kind.scores, Verdicts: kind.verdicts, Regrets: []float64{1 - kind.scores[0], 0}, Costs: []float64{1, 10},
		})
	}
	e.Steps = slices.Repeat(e.Steps, rounds)
	return e
}

func TestTheBestFixedOrderIsScoredByTrueOutcomesAndPaysForEveryAttempt(t *testing.T) {
	for successValue, want := range map[float64]struct {
		order                   []string
		success, cost, attempts float64
	}{
		0:  {[]string{"dear"}, 1, 10, 1},
		12: {[]string{"cheap", "dear"}, 0.75, 6, 1.5},
		5:  {[]string{"cheap"}, 0.25, 1, 1},
	} {
		got := episode.Benchmarks(judged(1, successValue)).BestOrder
		if f := got.Figures; !slices.Equal(got.Order, want.order) || f[episode.Success] != want.success || f[episode.Cost] != want.cost || f[episode.Attempts] != want.attempts {
			t.Errorf("at a value of %v: got %v with %v, want %+v", successValue, got.Order, f, want)
		}
	}
}

func TestTheServiceEscalatesOnVerdictsAndKeepsTheBetterAgentsAnswer(t *testing.T) {
	e := judged(100, 50)
	router, done, err := contenders(t, "adaptive")[0].Start(e.Seed)
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	moves, err := episode.Player{Router: router}.Play(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	want := []episode.Move{{Agent: 0, Tried: []int{0}}, {Agent: 0, Tried: []int{0}}, {Agent: 1, Tried: []int{0, 1}}, {Agent: 1, Tried: []int{0, 1}}}
	last := moves[len(moves)-len(want):]
	if !slices.EqualFunc(last, want, func(a, b episode.Move) bool { return a.Agent == b.Agent && slices.Equal(a.Tried, b.Tried) }) {
		t.Errorf("the last moves are %+v, want %+v", last, want)
	}
}

func TestABudgetHoldsThroughTheServiceWithAttempts(t *testing.T) {
	// Without a budget a task costs 6 or more.
	got, err := compare(t.Context(), episode.Regret, judged(250, 0), contenders(t, "adaptive:budget=3")...)
	if err != nil {
		t.Fatal(err)
	}
	if f := got.Rounds[0].Contenders[0].Figures; f[episode.Cost] < 2.7 || f[episode.Cost] > 3.09 || f[episode.Success] < 0.4 {
		t.Errorf("got %v", f)
	}
}
