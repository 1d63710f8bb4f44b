package service_test

import (
	"log/slog"
	"math"
	"reflect"
	"slices"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"cadmas/internal/contract"
	"cadmas/internal/lab/training"
	"cadmas/internal/service"
	"cadmas/internal/team/planner"
	"cadmas/internal/testkit/trainingtest"
)

// teamRig is a service that plans teams for one coding task.
type teamRig struct {
	*testing.T
	*service.Service
}

var teamTask = contract.Task{Text: "Debug this Python function", Skill: "code", Context: contract.Labels{}}

func newTeamRig(t *testing.T, options service.Options, agents map[string]contract.Agent) teamRig {
	s, err := service.InMemory(service.DefaultSettings(), options)
	r := teamRig{t, s}
	r.ok(nil, err)
	for name, agent := range agents {
		r.ok(s.PutAgent(t.Context(), "", name, agent))
	}
	return r
}

func (r teamRig) ok(_ any, err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r teamRig) plan(backbone string) contract.Team {
	r.Helper()
	team, err := r.PlanTeam(r.Context(), contract.TeamRequest{Task: &teamTask, Backbone: backbone})
	r.ok(team, err)
	return team
}

func (r teamRig) teach(agent string, success bool, times int) {
	for range times {
		r.ok(r.Outcome(r.Context(), contract.Outcome{Agent: agent, Task: &teamTask, Success: &success}))
	}
}

func staffOf(team contract.Team) map[string]string {
	staff := map[string]string{}
	for _, role := range team.Roles {
		if role.Agent != nil {
			staff[role.Name] = *role.Agent
		}
	}
	return staff
}

func TestOnDayOneATeamFollowsTheBeliefAboutItsBackbone(t *testing.T) {
	r := newTeamRig(t, service.Options{}, map[string]contract.Agent{"good": {Backbone: "big"}, "bad": {Backbone: "small"}})
	r.teach("good", true, 60)
	r.teach("bad", false, 60)
	for backbone, size := range map[string]int{"big": 1, "unknown": 3, "small": 6} {
		team := r.plan(backbone)
		if len(team.Roles) != size || len(team.Edges) != size-1 || team.Method != contract.ByHeuristic || team.Reason != contract.NoModel {
			t.Errorf("%s: got %+v, want a chain of %d", backbone, team, size)
		}
	}
	if got := staffOf(r.plan("big")); !reflect.DeepEqual(got, map[string]string{"programmer": "good"}) {
		t.Errorf("got the staff %v", got)
	}
}

func TestRolesAreStaffedByTheRouter(t *testing.T) {
	r := newTeamRig(t, service.Options{}, map[string]contract.Agent{
		"better": {Backbone: "m"}, "worse": {Backbone: "m"}, "Programmer": {Backbone: "m"}, "elsewhere": {Backbone: "other"},
		"counter": {Backbone: "m", Skills: []string{"Mathematician"}},
		"resting": {Backbone: "m", Skills: []string{"analyst"}, Disabled: true},
	})
	r.teach("elsewhere", true, 20)
	r.teach("better", true, 8)
	r.teach("worse", false, 100)
	r.teach("Programmer", false, 100)
	staff := staffOf(r.plan("m"))
	for role, want := range map[string]string{"analyst": "better", "mathematician": "counter", "programmer": "Programmer", "scientist": "better"} {
		if staff[role] != want {
			t.Errorf("the %s is %q, want %q", role, staff[role], want)
		}
	}
	r.ok(r.PutNamespace(t.Context(), "default", contract.Namespace{Mode: contract.Shadow}))
	if got := staffOf(r.plan("m")); len(got) > 0 {
		t.Errorf("got %v in shadow mode", got)
	}
}

func TestATeamsOutcomeIsKeptAndTracedButChangesNoBelief(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	r := newTeamRig(t, service.Options{Tracing: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))},
		map[string]contract.Agent{"solo": {Backbone: "m"}})
	team := r.plan("m")
	for _, duplicate := range []bool{false, true} {
		receipt, err := r.Outcome(t.Context(), contract.Outcome{DecisionID: team.ID, Success: new(true), Cost: new(900.0)})
		if err != nil || receipt.Duplicate != duplicate || len(receipt.Credits) > 0 {
			t.Errorf("got %+v, error %v", receipt, err)
		}
	}
	var traced []string
	for _, span := range spans.Ended() {
		if span.SpanContext().TraceID().String() == team.TraceID {
			traced = append(traced, span.Name())
		}
	}
	if !slices.Equal(traced, []string{"cadmas.team", "cadmas.team.outcome"}) {
		t.Errorf("the plan's trace holds %v", traced)
	}
	record, err := r.Team(t.Context(), "", team.ID)
	if err != nil || record.Text != teamTask.Text || len(record.Outcomes) != 1 || *record.Outcomes[0].Cost != 900 || !record.Outcomes[0].Learned {
		t.Errorf("got %+v, error %v", record, err)
	}
	if page, _ := r.Beliefs(t.Context(), contract.BeliefQuery{}); len(page.Beliefs) > 0 || r.plan("m").PredictedSuccess != team.PredictedSuccess {
		t.Errorf("the team's outcome taught %+v", page.Beliefs)
	}

	if _, err := r.Outcome(t.Context(), contract.Outcome{DecisionID: team.ID, Result: &contract.Result{Text: "x"}}); !contract.InvalidField.Is(err) {
		t.Errorf("got %v for a result", err)
	}
	for code, outcome := range map[contract.Code]contract.Outcome{
		contract.OutcomeConflict:  {DecisionID: team.ID, Success: new(false)},
		contract.InvalidField:     {DecisionID: team.ID, Agent: "solo", Success: new(true)},
		contract.DecisionNotFound: {Namespace: "other", DecisionID: team.ID, Success: new(true)},
	} {
		if _, err := r.Outcome(t.Context(), outcome); !code.Is(err) {
			t.Errorf("got %v, want %s", err, code.Name)
		}
	}
}

func TestPlansArePagedNewestFirst(t *testing.T) {
	r := newTeamRig(t, service.Options{}, nil)
	want := [][]string{{"e", "d"}, {"c", "b"}, {"a"}}
	for _, backbone := range []string{"a", "b", "c", "d", "e"} {
		r.plan(backbone)
	}
	var got [][]string
	for query := (contract.TeamQuery{Limit: 2}); len(got) == 0 || query.Cursor != "" && len(got) < 9; {
		page, err := r.Teams(t.Context(), query)
		r.ok(page, err)
		var backbones []string
		for _, team := range page.Teams {
			backbones = append(backbones, team.Backbone)
		}
		got, query.Cursor = append(got, backbones), page.Next
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if _, err := r.Team(t.Context(), "", "nothing"); !contract.TeamNotFound.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestANewAgentStartsFromItsBackbonesFingerprint(t *testing.T) {
	model, err := training.Train(t.Context(), trainingtest.Tasks(), trainingtest.Options())
	if err != nil {
		t.Fatal(err)
	}
	means := func(source, text string) (known, stranger float64) {
		settings := planner.DefaultSettings()
		settings.Prior = source
		priors, _ := planner.Open(settings, slog.Default())
		r := newTeamRig(t, service.Options{Planner: priors}, map[string]contract.Agent{"known": {Backbone: "m5"}, "stranger": {Backbone: "new"}})
		r.ok(nil, priors.Use(model))
		d, err := r.Handoff(t.Context(), contract.Handoff{Task: &contract.Task{Text: text}, Candidates: []string{"known", "stranger"}})
		r.ok(d, err)
		slices.SortFunc(d.Candidates, func(a, b contract.Candidate) int { return len(a.Agent) - len(b.Agent) })
		return d.Candidates[0].Mean, d.Candidates[1].Mean
	}
	if known, stranger := means(planner.FromFingerprint, trainingtest.Hard); math.Abs(known-model.Fingerprints["m5"].Mean()) > 0.02 || math.Abs(stranger-0.5) > 0.1 {
		t.Errorf("got %v and %v, want %v and 0.5", known, stranger, model.Fingerprints["m5"].Mean())
	}
	easy, _ := means(planner.FromPrediction, trainingtest.Easy)
	if hard, _ := means(planner.FromPrediction, trainingtest.Hard); easy < hard+0.3 {
		t.Errorf("predicted %v for an easy query and %v for a hard one", easy, hard)
	}
}
