package replay_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/replay"
	"cadmas/internal/service"
	"cadmas/internal/testkit"
)

func read(t *testing.T, file string, o replay.Options) (*replay.Set, error) {
	t.Helper()
	sets, err := replay.Read([]string{testkit.WriteFile(t, "tasks.csv", file)}, o)
	if err != nil {
		return nil, err
	}
	return sets[0], nil
}

func tagged(t *testing.T, file string, o replay.Options) *replay.Set {
	t.Helper()
	set, err := read(t, file, o)
	if err != nil {
		t.Fatal(err)
	}
	router, err := service.InMemory(service.DefaultSettings(), service.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if err := set.Tag(t.Context(), router, func() {}); err != nil {
		t.Fatal(err)
	}
	return set
}

func TestWhereTagsComeFrom(t *testing.T) {
	const file = "text,skill,repo,a\nFix the bug in this Python function and its unit test,Django,orm,1\n"
	for name, c := range map[string]struct {
		options replay.Options
		want    string
	}{
		"the tagger fills in":   {replay.Options{}, "django dependency="},
		"the file alone":        {replay.Options{Tags: replay.File}, "django\n"},
		"the tagger alone":      {replay.Options{Tags: replay.Tagger}, "code dependency="},
		"a label from metadata": {replay.Options{Labels: []string{"Repo"}}, "django repo=orm\n"},
	} {
		if got := tagged(t, file, c.options).Episode(1).Steps[0].Context; !strings.HasPrefix(got+"\n", c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestRegretIsAgainstTheBestSingleAgentOnTasksThatAllRan(t *testing.T) {
	set := tagged(t, "id,skill,a,b\n1,x,1,0\n2,x,1,1\n3,y,0,0.5\n4,y,,1\n", replay.Options{Tags: replay.File})
	var regrets, rates [][]float64
	for _, step := range set.Episode(1).Steps {
		regrets, rates = append(regrets, step.Regrets), append(rates, step.Rates)
	}
	if want := [][]float64{{0, 1}, {0, 0}, {0, -0.5}}; !reflect.DeepEqual(regrets, want) {
		t.Errorf("got regrets %v, want %v", regrets, want)
	}
	if want := [][]float64{{1, 0.5}, {1, 0.5}, {0, 0.5}}; !reflect.DeepEqual(rates, want) {
		t.Errorf("got rates %v, want %v", rates, want)
	}
	if about := set.Case(1).About; !strings.Contains(about, "1 of 4 tasks") {
		t.Errorf("the report would say %q", about)
	}
}

func TestSeedsDrawTeamsAndOrders(t *testing.T) {
	var file strings.Builder
	file.WriteString("text,a,b,c,d\n")
	for i := range 20 {
		fmt.Fprintf(&file, "task %d,1,0,1,0\n", i)
	}
	set := tagged(t, file.String(), replay.Options{Team: 2, Tasks: 10, Shuffle: true, From: episode.Fixed})
	teams, firsts := map[string]bool{}, map[string]bool{}
	for seed := range uint64(200) {
		e := set.Episode(seed)
		texts := map[string]bool{}
		for _, step := range e.Steps {
			texts[step.Task.Text] = true
		}
		if holder := e.Steps[9].From; len(texts) != 10 || holder != e.Team[0].Name && holder != e.Team[1].Name {
			t.Fatalf("seed %d has %d different tasks, held by %q", seed, len(texts), holder)
		}
		teams[fmt.Sprint(e.Team)], firsts[e.Steps[0].Task.Text] = true, true
	}
	if len(teams) != 6 || len(firsts) != 20 {
		t.Errorf("got %d teams and %d first tasks, want all 6 and 20", len(teams), len(firsts))
	}
}

func TestWrongOptionsAreRefused(t *testing.T) {
	for want, o := range map[string]replay.Options{
		`"fast-editor"`:                    {Agents: []string{"fast_editor"}},
		"there are 2 agents":               {Team: 3},
		"not one of the agents":            {From: "planner"},
		"use both, file or tagger":         {Tags: "none"},
		"no task has an outcome for each":  {},
		`no task has the metadata field "`: {Labels: []string{"repo"}, Agents: []string{"b"}},
	} {
		if _, err := read(t, "text,fast-editor,b\nx,1,\ny,,1\n", o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
