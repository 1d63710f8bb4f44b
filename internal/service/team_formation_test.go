package service_test

import (
	"bytes"
	"reflect"
	"slices"
	"sync"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service"
)

func (r teamRig) ask(request contract.TeamRequest) contract.Team {
	r.Helper()
	if request.After == "" {
		request.Task, request.Backbone = &teamTask, "m"
	}
	team, err := r.PlanTeam(r.Context(), request)
	r.ok(team, err)
	return team
}

// failTeams plays tasks that the backbone solves alone and its teams do not, and returns the outcomes' ids.
func (r teamRig) failTeams(times int) (ids []string) {
	for range times {
		team := r.plan("m")
		receipt, err := r.Outcome(r.Context(), contract.Outcome{DecisionID: team.ID, Success: new(len(team.Roles) == 1), Cost: new(100.0)})
		r.ok(receipt, err)
		ids = append(ids, receipt.ID)
	}
	return ids
}

func (r teamRig) expect(when string, team contract.Team, roles int, reason core.Reason) {
	r.Helper()
	if len(team.Roles) != roles || team.FormationReason != reason || (team.Formation == nil) != (roles == 0) {
		r.Errorf("%s: got %d roles for the reason %s, want %d for %s", when, len(team.Roles), team.FormationReason, roles, reason)
	}
}

func TestABackboneWhoseTeamsFailGoesAlone(t *testing.T) {
	r := newTeamRig(t, service.Options{}, nil)
	r.expect("at first", r.plan("m"), 3, core.AsPlanned)
	r.failTeams(50)
	alone := r.plan("m")
	r.expect("after the outcomes", alone, 1, core.BestScore)
	if alone.Roles[0].Name != "programmer" || alone.PlannedFormation != core.AsTeam {
		t.Errorf("got %+v", alone)
	}
	r.expect("for another backbone", r.plan("other"), 3, core.AsPlanned)

	r.ok(r.PutNamespace(t.Context(), "default", contract.Namespace{Mode: contract.Shadow}))
	shadowed := r.ask(contract.TeamRequest{Attempts: 2})
	r.expect("in shadow mode", shadowed, 3, contract.Shadowed)
	r.expect("after a failure in shadow mode", r.ask(contract.TeamRequest{After: shadowed.ID}), 0, contract.Shadowed)
}

func TestWhatTeamsTaughtCanBeExportedResetAndRetracted(t *testing.T) {
	r, other := newTeamRig(t, service.Options{}, nil), newTeamRig(t, service.Options{}, nil)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { r.Service.Run(t.Context()) }) // for the refold after a retraction
	ids := r.failTeams(30)
	var export bytes.Buffer
	r.ok(nil, r.Export(t.Context(), &export, ""))
	other.ok(other.Import(t.Context(), &export, contract.ImportQuery{}))
	if got, want := other.plan("m").Candidates, r.plan("m").Candidates; !reflect.DeepEqual(got, want) || want[0].Observations != 20 {
		t.Errorf("got %+v after an import, want %+v", got, want)
	}
	other.ok(other.Reset(t.Context(), contract.Reset{All: true}))
	other.expect("after a reset", other.plan("m"), 3, core.AsPlanned)
	r.ok(r.Retract(t.Context(), contract.Retraction{IDs: ids}))
	r.expect("after a retraction", r.plan("m"), 3, core.AsPlanned)
}

func TestNothingIsLearnedOfTeamsWhileLearningIsOff(t *testing.T) {
	r := newTeamRig(t, service.Options{}, nil)
	r.ok(r.PutNamespace(t.Context(), "default", contract.Namespace{Learning: new(false)}))
	r.failTeams(20)
	r.expect("with learning off", r.plan("m"), 3, core.AsPlanned)
}

func TestWithAttemptsTheTeamGetsWhatFailsAloneInOneTrace(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	r := newTeamRig(t, service.Options{Tracing: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))}, nil)
	first := r.ask(contract.TeamRequest{Attempts: 3})
	r.expect("first", first, 1, core.SoloFirst)
	r.ok(r.Outcome(t.Context(), contract.Outcome{DecisionID: first.ID, Success: new(false)}))
	second := r.ask(contract.TeamRequest{After: first.ID})
	r.expect("second", second, 3, core.OnlyCandidate)
	r.ok(r.Outcome(t.Context(), contract.Outcome{DecisionID: second.ID, Success: new(false)}))
	r.expect("third", r.ask(contract.TeamRequest{After: second.ID}), 0, core.AllFailed)

	var formations []string
	for _, span := range spans.Ended() {
		attributes := attribute.NewSet(span.Attributes()...)
		if formation, _ := attributes.Value("cadmas.team.formation"); span.Name() == "cadmas.team" && span.SpanContext().TraceID().String() == first.TraceID {
			formations = append(formations, formation.AsString())
		}
	}
	if !slices.Equal(formations, []string{"solo", "team", "stop"}) {
		t.Errorf("the first plan's trace holds %v", formations)
	}
	if page, err := r.Teams(t.Context(), contract.TeamQuery{}); err != nil || len(page.Teams) != 2 || !reflect.DeepEqual(page.Teams[0].Failed, []string{"solo"}) {
		t.Errorf("got %+v, error %v; want both attempts and not the stop", page, err)
	}
	if rated := r.plan("m").Candidates; rated[0].Observations != 1 || rated[1].Observations != 0 {
		t.Errorf("got %+v; a retry must not count as the team's first attempt", rated)
	}
}

func TestAnAttemptThatNeverRanIsMadeAgainWhileAttemptsLast(t *testing.T) {
	for _, status := range []contract.Status{contract.Unavailable, contract.Cancelled} {
		r := newTeamRig(t, service.Options{}, nil)
		team := r.ask(contract.TeamRequest{Attempts: 3})
		for _, want := range []struct {
			roles  int
			reason core.Reason
		}{{1, core.SoloFirst}, {3, core.AsPlanned}, {0, core.OutOfAttempts}} {
			r.ok(r.Outcome(t.Context(), contract.Outcome{DecisionID: team.ID, Status: status}))
			team = r.ask(contract.TeamRequest{After: team.ID})
			r.expect(string(status), team, want.roles, want.reason)
		}
	}
}

func TestATeamRequestIsRefusedWithItsCause(t *testing.T) {
	r := newTeamRig(t, service.Options{}, nil)
	first := r.plan("m").ID
	for _, tt := range []struct {
		request contract.TeamRequest
		want    contract.Code
	}{
		{contract.TeamRequest{After: "nothing"}, contract.TeamNotFound},
		{contract.TeamRequest{After: first, Backbone: "other"}, contract.InvalidField},
		{contract.TeamRequest{After: first, Attempts: 11}, contract.InvalidField},
		{contract.TeamRequest{After: first, SuccessValue: new(-1.0)}, contract.InvalidField},
		{contract.TeamRequest{Backbone: "m", Attempts: 2}, contract.InvalidField},
	} {
		if _, err := r.PlanTeam(t.Context(), tt.request); !tt.want.Is(err) {
			t.Errorf("%+v: got %v, want %s", tt.request, err, tt.want.Name)
		}
	}
}
