package episode_test

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
	"cadmas/internal/service"
	"cadmas/internal/testkit"
)

// episode has a good agent that always succeeds, and a bad one that never does.
func newEpisode(steps int) episode.Episode {
	step := episode.Step{
		Task:  contract.Task{Skill: "code", Context: contract.Labels{}},
		Rates: []float64{0, 1}, Scores: []float64{0, 1}, Regrets: []float64{1, 0},
	}
	return episode.Episode{Seed: 1, Team: []episode.Member{{Name: "bad"}, {Name: "good"}}, Steps: slices.Repeat([]episode.Step{step}, steps)}
}

func contenders(t *testing.T, specs ...string) []episode.Contender {
	t.Helper()
	all, err := episode.Policies(service.DefaultSettings(), specs)
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func observe(t *testing.T, spec string, e episode.Episode) (seen []episode.Observation) {
	t.Helper()
	c := contenders(t, spec)[0]
	router, done, err := c.Start(e.Seed)
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	player := episode.Player{Router: router, Batch: c.Batch, Observe: func(o episode.Observation) { seen = append(seen, o) }}
	if _, err := player.Play(t.Context(), e); err != nil {
		t.Fatal(err)
	}
	return seen
}

func TestARouterKnowsOnlyTheOutcomesThatAreDue(t *testing.T) {
	for name, c := range map[string]struct {
		spec   string
		change func(*episode.Episode)
		want   []int
	}{
		"one for each step":  {"cadmas", func(*episode.Episode) {}, []int{0, 1, 2, 3, 4, 5}},
		"late":               {"cadmas", func(e *episode.Episode) { e.Delay = 2 }, []int{0, 0, 0, 1, 2, 3}},
		"in batches":         {"cadmas:batch=3", func(*episode.Episode) {}, []int{0, 0, 0, 3, 3, 3}},
		"one never reported": {"cadmas", func(e *episode.Episode) { e.Steps[1].Unjudged = true }, []int{0, 1, 1, 2, 3, 4}},
		"after a warm-up": {"cadmas", func(e *episode.Episode) {
			e.Warmup = []episode.Lesson{{Task: e.Steps[0].Task, Agent: "bad"}}
		}, []int{1, 2, 3, 4, 5, 6}},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEpisode(6)
			c.change(&e)
			var known []int
			for _, o := range observe(t, c.spec, e) {
				known = append(known, o.Decision.Candidates[0].Observations+o.Decision.Candidates[1].Observations)
			}
			if !slices.Equal(known, c.want) {
				t.Errorf("got %v, want %v", known, c.want)
			}
		})
	}
}

func TestInShadowModeTheProposedAgentDoesTheWork(t *testing.T) {
	e := newEpisode(5)
	for i := range e.Steps {
		e.Steps[i].Proposed, e.Steps[i].From = "bad", episode.Previous
	}
	last := observe(t, "cadmas:mode=shadow", e)[4]
	if d := last.Decision; last.Agent != 0 || d.From != "bad" || d.Recommended != "good" || last.Receipt.Credits[0].Agent != "bad" {
		t.Errorf("got %+v", last)
	}
	if last := observe(t, "cadmas:mode=shadow", newEpisode(5))[4]; last.Agent != 1 || last.Receipt.Credits[0].Agent != "good" {
		t.Errorf("with nobody proposed, the sidecar's own pick must do it; got %+v", last)
	}
}

func TestFigures(t *testing.T) {
	step := func(first, second float64) episode.Step {
		return episode.Step{Rates: []float64{0.2, 0.6}, Regrets: []float64{0.4, 0}, Scores: []float64{first, second}, Costs: []float64{1, 4}}
	}
	e := episode.Episode{Team: newEpisode(0).Team, Steps: []episode.Step{step(1, 0), step(0, 1), step(0, 0), step(1, 1), step(0, 0)}}
	e.Steps[4].Unscored = true
	result := episode.Score(e, []episode.Move{{Agent: 0, Believed: new(0.5)}, {Agent: 1, Believed: new(0.5)}, {Agent: 1, Believed: new(0.6)}, {Agent: 1, Believed: new(1.0)}, {Agent: 0, Believed: new(1.0)}})
	round := episode.Benchmarks(e)
	for name, c := range map[string]struct{ got, want float64 }{
		"success":             {result.Figures[episode.Success], 0.75},
		"regret":              {result.Figures[episode.Regret], 0.1},
		"misroutes":           {result.Figures[episode.Misroutes], 0.25},
		"calibration":         {result.Figures[episode.Calibration], 0.2},
		"cost":                {result.Figures[episode.Cost], 3.25},
		"the curve's end":     {result.Curve[4], 0.4},
		"the best one's cost": {round.Best.Figures[episode.Cost], 4},
		"chance's regret":     {round.Chance.Figures[episode.Regret], 0.2},
	} {
		if math.Abs(c.got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func compare(ctx context.Context, measure episode.Metric, e episode.Episode, all ...episode.Contender) (episode.Comparison, error) {
	seeded := func(seed uint64) episode.Episode {
		return episode.Episode{Seed: seed, Team: e.Team, Steps: e.Steps, Warmup: e.Warmup}
	}
	return episode.Compare(ctx, episode.Case{Episode: seeded, Seeds: 3, Contenders: all, Measure: measure}, 1, nil)
}

func TestAComparisonRepeatsAndCanBeCancelled(t *testing.T) {
	all := contenders(t, episode.AllPolicies)
	first, err := compare(t.Context(), episode.Regret, newEpisode(30), all...)
	again, _ := compare(t.Context(), episode.Regret, newEpisode(30), all...)
	if err != nil || len(first.Rounds[2].Contenders) < 5 || !reflect.DeepEqual(first.Rounds, again.Rounds) {
		t.Errorf("two runs differ, or failed: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := compare(ctx, episode.Regret, newEpisode(30), all...); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDivergenceIsTheGapBetweenObservers(t *testing.T) {
	e := newEpisode(1)
	e.Steps[0].Unjudged = true
	e.Warmup = slices.Repeat([]episode.Lesson{{Task: e.Steps[0].Task, Agent: "good", Observer: "bad", Score: 1}}, 2)
	got, err := compare(t.Context(), episode.Divergence, e, contenders(t, "cadmas:beliefs=local", "cadmas")...)
	if err != nil {
		t.Fatal(err)
	}
	// One observer puts good at 3/4 and the other at 1/2; they agree on bad.
	if results := got.Rounds[0].Contenders; results[0].Figures[episode.Divergence] != 0.125 || results[1].Figures[episode.Divergence] != 0 {
		t.Errorf("got %v and %v, want 0.125 and 0", results[0].Figures, results[1].Figures)
	}
}

func TestAWrongPolicyIsRefused(t *testing.T) {
	for spec, want := range map[string]string{
		"best": "there is no policy", "cadmas:gama=1": `"gamma"`, "cadmas:gamma": "cannot be",
		"cadmas:gamma=x": "cannot be", "cadmas:gamma=-1": "out of range", "cadmas:batch=-1": "cannot be",
	} {
		if _, err := episode.Policies(service.DefaultSettings(), []string{spec}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", spec, err, want)
		}
	}
}

func TestExternalRouters(t *testing.T) {
	shell := testkit.Program(t, "sh")
	answering := func(answer string) string {
		return `while read -r line; do case $line in '{"handoff"'*) echo '` + answer + `';; esac; done`
	}
	for name, c := range map[string]struct{ script, want string }{
		"one that answers":          {answering(`{"agent": "good"}`), ""},
		"one that names a stranger": {answering(`{"agent": "ugly"}`), "none of the candidates"},
		"one that chatters":         {answering("loading"), "only lines such as"},
		"one that ends":             {"exit 1", "the rival ended"},
	} {
		t.Run(name, func(t *testing.T) {
			path := testkit.WriteFile(t, "mine.sh", "#!"+shell+"\n"+c.script)
			if err := os.Chmod(path, 0o700); err != nil {
				t.Fatal(err)
			}
			external, err := episode.StartExternal(t.Context(), path, io.Discard)
			if err != nil {
				t.Fatal(err)
			}
			defer external.Close()
			got, err := compare(t.Context(), episode.Regret, newEpisode(5), external.Contender())
			if c.want == "" && (err != nil || got.Rounds[2].Contenders[0].Figures[episode.Success] != 1) {
				t.Errorf("got %+v, %v", got.Rounds, err)
			}
			if c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestAHolderIsAnAgentBeforeItIsAWay(t *testing.T) {
	team := []episode.Member{{Name: "Fixed"}, {Name: "b"}}
	for from, want := range map[string]int{"ROTATING": 2, "fixed": 1, "Fixed": 1} {
		next, held := episode.Holders(from, team, 1), map[string]bool{}
		for range 50 {
			held[next()] = true
		}
		if len(held) != want || from == "Fixed" && !held[from] || episode.CheckHolder(from, []string{"Fixed", "b"}) != nil {
			t.Errorf("%s: the holders were %v", from, held)
		}
	}
}
