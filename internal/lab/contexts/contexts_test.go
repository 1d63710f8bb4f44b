package contexts_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"cadmas/internal/lab/contexts"
)

// world gives each agent's chance of success in each context, of which all are equally common.
type world [][]float64

func (w world) tasks(n int, seed uint64) []contexts.Task {
	rng := rand.New(rand.NewPCG(seed, 7))
	tasks := make([]contexts.Task, n)
	for i := range tasks {
		context := rng.IntN(len(w))
		tasks[i] = contexts.Task{Skill: "code", Context: fmt.Sprint("kind=", context), Scores: map[string]float64{}}
		for agent, chance := range w[context] {
			tasks[i].Scores[string(rune('a'+agent))] = math.Ceil(chance - rng.Float64())
		}
	}
	return tasks
}

// found returns the share of files of 600 tasks in which the contexts are said to help, and the mean gain.
func (w world) found(t *testing.T, files int) (share, gain float64) {
	t.Helper()
	for seed := range uint64(files) {
		a := contexts.Analyse("planted", w.tasks(600, seed))
		if gain += a.Gain.Estimate / float64(files); a.Conclusion == contexts.Help {
			share += 1 / float64(files)
		}
	}
	t.Logf("found in %.0f%% of the files, with a mean gain of %.2f", 100*share, gain)
	return share, gain
}

func TestAPlantedFlipIsFoundInNineOfTenFiles(t *testing.T) {
	for name, c := range map[string]struct {
		world
		gain float64
	}{
		"two agents swap places":        {world{{0.8, 0.6}, {0.6, 0.8}}, 10},
		"by fifteen points":             {world{{0.7, 0.55}, {0.55, 0.7}}, 7.5},
		"the better one has a weakness": {world{{0.9, 0.7}, {0.85, 0.6}, {0.4, 0.7}}, 10},
		"in one context of six":         {world{{0.8, 0.6, 0.5}, {0.8, 0.6, 0.5}, {0.7, 0.5, 0.4}, {0.9, 0.7, 0.6}, {0.6, 0.4, 0.3}, {0.4, 0.4, 0.8}}, 6.7},
	} {
		t.Run(name, func(t *testing.T) {
			if share, gain := c.found(t, 100); share < 0.9 || math.Abs(gain-c.gain) > 1 {
				t.Errorf("want 90%% of the files, and a gain near %v", c.gain)
			}
		})
	}
}

func TestAFlipIsClaimedInAtMostOneOfTwentyFilesWithout(t *testing.T) {
	same := []float64{0.6, 0.6, 0.6, 0.6}
	for name, w := range map[string]world{
		"equal agents":                      {{0.7, 0.7}, {0.7, 0.7}},
		"equal agents in many contexts":     {same, same, same, same, same, same, same, same, same, same, same, same},
		"contexts that are hard for all":    {{0.9, 0.9}, {0.3, 0.3}, {0.6, 0.6}},
		"a lead that varies and never ends": {{0.9, 0.88}, {0.6, 0.3}},
		"a small lead everywhere":           {{0.72, 0.7, 0.68}, {0.52, 0.5, 0.48}, {0.62, 0.6, 0.58}},
	} {
		t.Run(name, func(t *testing.T) {
			if share, gain := w.found(t, 40); share > 0.0501 || gain > 1 {
				t.Error("want at most 5% of the files, and no gain")
			}
		})
	}
}

func TestEachKindOfDataGetsItsConclusion(t *testing.T) {
	flip := world{{0.9, 0.5}, {0.9, 0.5}, {0.3, 0.8}}
	without := func(drop func(task int, agent string) bool) []contexts.Task {
		tasks := flip.tasks(600, 1)
		for i, task := range tasks {
			maps.DeleteFunc(task.Scores, func(agent string, _ float64) bool { return drop(i, agent) })
		}
		return tasks
	}
	for want, tasks := range map[contexts.Conclusion][]contexts.Task{
		contexts.Help:       without(func(task int, agent string) bool { return task%10 == 0 && agent == "a" }),
		contexts.DoNotHelp:  world{{0.9, 0.5}, {0.6, 0.2}}.tasks(600, 1),
		contexts.TooLittle:  world{{1, 0}, {1, 0}}.tasks(20, 1),
		contexts.Unknowable: without(func(task int, agent string) bool { return (task%2 == 0) == (agent == "a") }),
		contexts.NoScores:   without(func(int, string) bool { return true }),
	} {
		a := contexts.Analyse("planted", tasks)
		if a.Conclusion != want || (a.Gain == nil) != (want == contexts.Unknowable || want == contexts.NoScores) {
			t.Errorf("got %s with the gain %v, want %s", a.Conclusion, a.Gain, want)
		}
		for _, c := range a.Contexts {
			if changes := want == contexts.Help && c.Context == "kind=2"; changes != (c.Displaces == "a" && c.Best == "b") {
				t.Errorf("%s: got %+v", want, c)
			}
		}
	}
}

func TestSuccessHasWilsonsInterval(t *testing.T) {
	tasks := make([]contexts.Task, 100)
	for i := range tasks {
		tasks[i] = contexts.Task{Text: "Mail ann@example.com", Scores: map[string]float64{"a": float64(min(1, i%5))}}
	}
	c := contexts.Analyse("any", tasks).Contexts[0]
	if got := fmt.Sprintf("%.1f", c.Success["a"]); got != "{80.0 71.1 86.7}" || len(c.Examples) != 1 || strings.Contains(c.Examples[0], "ann@") {
		t.Errorf("got %s, with the examples %q", got, c.Examples)
	}
}
