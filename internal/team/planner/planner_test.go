package planner_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/training"
	"cadmas/internal/team/planner"
	"cadmas/internal/testkit"
	"cadmas/internal/testkit/llmtest"
	"cadmas/internal/testkit/trainingtest"
)

var trained = sync.OnceValues(func() (*planner.Model, error) {
	return training.Train(context.Background(), trainingtest.Tasks(), trainingtest.Options())
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withModel returns settings that name a fresh copy of the trained model.
func withModel(t testing.TB) planner.Settings {
	settings := planner.DefaultSettings()
	settings.Model = filepath.Join(t.TempDir(), "model.json")
	if err := must(trained()).Write(settings.Model); err != nil {
		t.Fatal(err)
	}
	return settings
}

func open(settings planner.Settings) (*planner.Planner, error) {
	return planner.Open(settings, slog.New(slog.DiscardHandler))
}

func edit(t *testing.T, path, pattern, replacement string) {
	if err := os.WriteFile(path, regexp.MustCompile(pattern).ReplaceAll(must(os.ReadFile(path)), []byte(replacement)), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAStrongBackboneOnAnEasyQueryWorksAloneAndAWeakOneOnAHardQueryGetsATeam(t *testing.T) {
	p := must(open(withModel(t)))
	alone := p.Plan(t.Context(), trainingtest.Easy, trainingtest.Strong, 0)
	if len(alone.Roles) != 1 || alone.Roles[0].Name != "mathematician" || alone.Edges != nil || alone.Success < 0.9 || alone.Fallback != "" {
		t.Errorf("got %+v at %v", alone.Team, alone.Success)
	}
	if team := p.Plan(t.Context(), trainingtest.Hard, trainingtest.Weak, 1); len(team.Roles) != 7 || team.Success > 0.1 {
		t.Errorf("got %+v at %v", team.Team, team.Success)
	}
}

func TestTheHeuristicSaysWhyItWasUsed(t *testing.T) {
	remote := func(embed func(string) ([]float64, error)) planner.Settings {
		settings := withModel(t)
		settings.Encoder.URL, settings.Encoder.Model = llmtest.Embeddings(t, embed), "mini"
		edit(t, settings.Model, `"ngrams-1"`, `"embeddings:mini"`)
		return settings
	}
	stalled := remote(func(string) ([]float64, error) { <-t.Context().Done(); return nil, nil })
	for _, tt := range []struct {
		name           string
		settings       planner.Settings
		backbone, want string
	}{
		{"there is no model", planner.DefaultSettings(), "m1", contract.NoModel},
		{"the backbone is new", withModel(t), "new", contract.NoFingerprint},
		{"the encoder refuses", remote(func(string) ([]float64, error) { return nil, errors.New("no") }), "m1", contract.EncoderFailed},
		{"the encoder is another", remote(func(string) ([]float64, error) { return []float64{1}, nil }), "m1", contract.EncoderFailed},
		{"the encoder stalls", stalled, "m1", contract.EncoderFailed},
	} {
		plan := must(open(tt.settings)).Plan(t.Context(), "Debug this Python function", tt.backbone, 0.9)
		if plan.Fallback != tt.want || plan.Success != 0.9 || len(plan.Roles) != 1 || plan.Roles[0].Name != "programmer" {
			t.Errorf("%s: got %+v at %v, for the reason %q", tt.name, plan.Team, plan.Success, plan.Fallback)
		}
	}
}

func TestAQueryUnlikeTheTrainingDataGetsTheHeuristic(t *testing.T) {
	released := planner.DefaultSettings()
	released.Model = "testdata/format-1.json"
	for _, settings := range []planner.Settings{withModel(t), released} {
		settings.Prior = planner.FromPrediction
		p := must(open(settings))
		for _, query := range []string{"What is 2+2?", "Which drug lowers a child's fever fastest?", "这是什么"} {
			plan := p.Plan(t.Context(), query, trainingtest.Weak, 0.9)
			if plan.Fallback != contract.UnfamiliarQuery || plan.Success != 0.9 || p.Predictions(t.Context(), query) != nil {
				t.Errorf("%s: got %v for %q, for the reason %q", settings.Model, plan.Success, query, plan.Fallback)
			}
		}
	}
}

func TestEveryPlanHasBothFormations(t *testing.T) {
	p := must(open(withModel(t)))
	for _, tt := range []struct {
		query, backbone string
		belief          float64
		team            int
	}{
		{trainingtest.Easy, trainingtest.Strong, 0, 3 + 1},
		{trainingtest.Hard, trainingtest.Weak, 0, 6 + 1},
		{trainingtest.Easy, "new", 1, 3},
		{trainingtest.Easy, "new", 0, 6},
	} {
		plan := p.Plan(t.Context(), tt.query, tt.backbone, tt.belief)
		solo, team := plan.In(core.Solo), plan.In(core.AsTeam)
		if len(solo.Roles) != 1 || solo.Roles[0].Name != "mathematician" || len(team.Roles) != tt.team {
			t.Errorf("%+v: got %+v and %+v", tt, solo, team)
		}
	}
}

func TestTheRoleNearestTheQueryEndsTheHeuristicsChain(t *testing.T) {
	plan := planner.Untrained().Plan(t.Context(), "Debug this Python function", "m", 1.0/3)
	const want = "[{analyst mathematician 1} {mathematician scientist 1} {scientist programmer 1}]"
	if got := fmt.Sprint(plan.Edges); got != want || plan.Roles[3].Name != "programmer" {
		t.Errorf("got %+v, want the edges %s", plan.Team, want)
	}
}

func TestAModelFileIsCheckedBeforeUse(t *testing.T) {
	for _, tt := range []struct{ name, pattern, replacement, want string }{
		{"another encoder", `"ngrams-1"`, `"embeddings:bge"`, `trained with the encoder "embeddings:bge" and cannot use "ngrams-1"`},
		{"a later version", `"version":1`, `"version":2`, "version 2"},
		{"cut short", `"topology".*`, "", "not a whole team model"},
		{"a layer of another size", `"fusion":\{"weights":\[`, "${0}1,", "not a whole team model"},
		{"a centroid of another size", `"centroids":\[\[`, "${0}1,", "not a whole team model"},
		{"a missing layer", `"edge":`, `"other":`, "not a whole team model"},
		{"a longer fingerprint", `"m3":\[\[`, "${0}1,", "not a whole team model"},
	} {
		settings := withModel(t)
		edit(t, settings.Model, tt.pattern, tt.replacement)
		if _, err := open(settings); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %q", tt.name, err, tt.want)
		}
	}
}

// Users keep their model files, so this one is never written again. It was
// trained on the made-up tasks, and the figures are those that it gave then.
func TestAModelOfFormat1GoesOnPlanningTheSame(t *testing.T) {
	settings := planner.DefaultSettings()
	settings.Model = "testdata/format-1.json"
	p := must(open(settings))
	plan := p.Plan(t.Context(), "Debug this tricky Python function", "m5", 0)
	const want = "0.463 [{mathematician 0.626} {programmer 0.925} {summarizer 1.000}] " +
		"[{mathematician programmer 0.970} {mathematician summarizer 1.000} {programmer summarizer 1.000}]"
	var roles, edges []string
	for _, r := range plan.Roles {
		roles = append(roles, fmt.Sprintf("{%s %.3f}", r.Name, r.Activation))
	}
	for _, e := range plan.Edges {
		edges = append(edges, fmt.Sprintf("{%s %s %.3f}", e.From, e.To, e.Probability))
	}
	if got := fmt.Sprintf("%.3f %v %v", plan.Success, roles, edges); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if prior, _ := p.Prior("m4"); prior.Confidence != 0.75 {
		t.Errorf("got the prior %+v, want 36 of 48 probes", prior)
	}
}

func TestPriors(t *testing.T) {
	settings := withModel(t)
	prior := func(source, query, backbone string) float64 {
		settings.Prior = source
		p := must(open(settings))
		prior, known := p.Prior(backbone)
		if predictions := p.Predictions(t.Context(), query); predictions != nil {
			prior, known = predictions(backbone)
		}
		if known != (prior.Strength == 40) {
			t.Errorf("got %+v, %v", prior, known)
		}
		return prior.Confidence
	}
	mean := must(trained()).Fingerprints["m4"].Mean()
	if got := prior(planner.FromFingerprint, trainingtest.Easy, "m4"); got != mean {
		t.Errorf("got %v, want the mean of the probes, %v", got, mean)
	}
	easy, hard := prior(planner.FromPrediction, trainingtest.Easy, "m4"), prior(planner.FromPrediction, trainingtest.Hard, "m4")
	if none := prior(planner.FromPrediction, "", "m4"); easy < 0.75 || hard > 0.4 || none != mean {
		t.Errorf("predicted %v for an easy query, %v for a hard one and %v for none", easy, hard, none)
	}
	if prior(planner.NoPrior, "", "m4") != 0 || prior(planner.FromFingerprint, "", "new") != 0 {
		t.Error("there must be no prior when it is off, or for a backbone with no fingerprint")
	}
}

func TestARunningPlannerPicksUpANewFingerprint(t *testing.T) {
	settings := withModel(t)
	edit(t, settings.Model, `^\{`, `{"from_a_later_version":true,`)
	p := must(open(settings))
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() { p.Watch(t.Context()) })

	var results []dataset.Task
	for _, task := range must(trained()).Probes.Tasks() {
		task.Outcomes = map[string]float64{"new": 1}
		results = append(results, task)
	}
	if _, err := planner.Register(settings.Model, "new", results[1:]); err == nil {
		t.Error("47 probes gave a fingerprint")
	}
	must(planner.Register(settings.Model, "new", results))
	for deadline := time.Now().Add(time.Minute); p.Plan(t.Context(), trainingtest.Easy, "new", 0).Fallback != ""; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the planner never read the file again")
		}
	}
	if !strings.Contains(string(must(os.ReadFile(settings.Model))), "from_a_later_version") {
		t.Error("an unknown field was lost")
	}
}

// BenchmarkPlan plans real queries for the weakest backbone, which gets the largest teams.
func BenchmarkPlan(b *testing.B) {
	tasks := must(dataset.Read(testkit.Data(b, "zeroeval.jsonl")))
	model, p := must(training.Train(b.Context(), tasks, trainingtest.Options())), must(open(planner.DefaultSettings()))
	if err := p.Use(model); err != nil {
		b.Fatal(err)
	}
	long := []dataset.Task{{Text: strings.Repeat(tasks[0].Text, 4000)}}
	for _, tt := range []struct {
		name, backbone string
		tasks          []dataset.Task
	}{{"model", model.Probes.Anchors[0], tasks}, {"model-1MB", model.Probes.Anchors[0], long}, {"heuristic", "unknown", tasks}} {
		b.Run(tt.name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				p.Plan(b.Context(), tt.tasks[i*997%len(tt.tasks)].Text, tt.backbone, 0)
			}
		})
	}
}
