package scenario_test

import (
	"math"
	"reflect"
	"strings"
	"testing"

	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/scenario"
)

func worlds(t *testing.T, text string) []scenario.World {
	t.Helper()
	s, err := scenario.Parse("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s.Worlds
}

func TestRatesFollowTheirCurve(t *testing.T) {
	for name, c := range map[string]struct {
		agent string
		want  map[int]float64
	}{
		"a sudden change":   {"{success: 0.9, changes: [{at: 50, success: 0.2}]}", map[int]float64{49: 0.9, 50: 0.2}},
		"a gradual one":     {"{success: 0.9, changes: [{at: 10, over: 40, success: 0.1}]}", map[int]float64{10: 0.9, 20: 0.7, 50: 0.1, 99: 0.1}},
		"a recovery":        {"{success: 0.9, changes: [{at: 10, success: 0.1}, {at: 20, success: 0.8}]}", map[int]float64{19: 0.1, 20: 0.8}},
		"a wave, held to 1": {"{success: 0.7, wave: {amplitude: 0.4, period: 100}}", map[int]float64{0: 0.7, 25: 1, 75: 0.3}},
	} {
		t.Run(name, func(t *testing.T) {
			e := worlds(t, "tasks: 100\nagents: {a: "+c.agent+"}")[0].Episode(1)
			for task, want := range c.want {
				if got := e.Steps[task].Rates[0]; math.Abs(got-want) > 1e-9 {
					t.Errorf("task %d: got %v, want %v", task, got, want)
				}
			}
		})
	}
}

func TestDrawsHaveTheStatedFrequencies(t *testing.T) {
	e := worlds(t, `
tasks: 20000
mix: {easy: 3, hard: 1}
mistagged: 0.2
judged: 0.1
warmup: {easy: 7}
agents:
  a: {success: {easy: 0.9, hard: 0.1}}
  b: {success: 0.5, count: 2, warmup: {hard: 2}}`)[0].Episode(1)
	share := func(holds func(episode.Step) bool) (sum float64) {
		for _, step := range e.Steps {
			if holds(step) {
				sum += 1 / float64(len(e.Steps))
			}
		}
		return sum
	}
	for name, c := range map[string]struct{ got, want float64 }{
		"hard tasks":        {share(func(s episode.Step) bool { return s.Context == "hard" }), 0.25},
		"wrong tags":        {share(func(s episode.Step) bool { return s.Context != s.Task.Context["kind"] }), 0.2},
		"unjudged tasks":    {share(func(s episode.Step) bool { return s.Unjudged }), 0.9},
		"a's successes":     {share(func(s episode.Step) bool { return s.Scores[0] == 1 }), 0.7},
		"both b's together": {share(func(s episode.Step) bool { return s.Scores[1]+s.Scores[2] == 2 }), 0.25},
		"lessons":           {float64(len(e.Warmup)), 11},
	} {
		if math.Abs(c.got-c.want) > 0.015 {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestCasesMeetTheSameLuck(t *testing.T) {
	w := worlds(t, "agents: {a: {success: {x: 0.5, y: 0.6}}, b: {success: 0.5}}\ncases: [{}, {from: rotating, mistagged: 0.3, split: 4, judged: 0.5}]")
	plain, troubled := w[0].Episode(3), w[1].Episode(3)
	for i, step := range plain.Steps {
		if !reflect.DeepEqual(step.Scores, troubled.Steps[i].Scores) {
			t.Fatalf("task %d has other outcomes", i)
		}
	}
	if !reflect.DeepEqual(plain, w[0].Episode(3)) || reflect.DeepEqual(plain.Steps, w[0].Episode(4).Steps) {
		t.Error("an episode must depend on its seed, and on nothing else")
	}
}

func TestAWrongFileIsRefusedWithItsCause(t *testing.T) {
	const team = "agents: {a: {success: {easy: 0.5}}}\n"
	for file, want := range map[string]string{
		"":                                      "there are no agents",
		team + "task: 5":                        `line 2: there is no key "task"`,
		team + "version: 2":                     "upgrade",
		team + "mix: {hard: 1}":                 `mix names the context "hard"; use one of easy`,
		team + "mix: {easy: 0}":                 "no task would be scored",
		team + "from: b":                        `"b" is not one of the agents`,
		team + "tasks: 1000000000":              "from 1 to 200000",
		team + "noise: .nan":                    "from 0 to 1",
		team + "contexts: {easy: {}, hard: {}}": `no rate for the context "hard"`,
		team + "cases: [{}, {seeds: -1}]":       `case "case 2": seeds is -1`,
		"agents: {a: {success: 80}}":            `agent "a": success is 80`,
		"agents: {a: {success: 80%}}":           "line 1: success must be a number",
		"agents: {a: {}}":                       "gives no rate",
		"agents: {a: {success: 1, cost: 1}, b: {success: 1}}":    "only some agents have a cost",
		"agents: {a: {success: 1, count: 2}, a-1: {success: 1}}": "empty or taken",
	} {
		_, err := scenario.Parse("test", []byte(file))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}
