package service_test

import (
	"context"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service"
)

// timedService is a service whose clock the test moves.
type timedService struct {
	*service.Service
	t   testing.TB
	now time.Time
}

func newTimedService(t testing.TB) *timedService {
	s := &timedService{t: t, now: time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)}
	var err error
	if s.Service, err = service.InMemory(service.DefaultSettings(), service.Options{Seed: 1, Now: func() time.Time { return s.now }}); err != nil {
		t.Fatal(err)
	}
	return s
}

func codeTask(difficulty string) *contract.Task {
	return &contract.Task{Skill: "code", Context: contract.Labels{"difficulty": difficulty}}
}

func (s *timedService) report(agent string, task *contract.Task, success bool, cost float64) {
	s.t.Helper()
	if _, err := s.Outcome(context.Background(), contract.Outcome{Agent: agent, Task: task, Success: &success, Cost: &cost}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *timedService) activity(seconds int) contract.Activity {
	s.t.Helper()
	a, err := s.Activity(context.Background(), contract.ActivityQuery{Seconds: seconds})
	if err != nil {
		s.t.Fatal(err)
	}
	return a
}

func TestActivitySuitsItsStepToTheSpanOfTheTraffic(t *testing.T) {
	for _, span := range []time.Duration{5 * time.Second, time.Minute, time.Hour, 7 * 24 * time.Hour, 60 * 24 * time.Hour} {
		t.Run(span.String(), func(t *testing.T) {
			s := newTimedService(t)
			// In the first half a succeeds at a cost of 1; in the second b fails at 3.
			for i := range 1000 {
				if i < 500 {
					s.report("a", codeTask("easy"), true, 1)
				} else {
					s.report("b", codeTask("easy"), false, 3)
				}
				s.now = s.now.Add(span / 1000)
			}
			a := s.activity(0)
			if a.Outcomes != 1000 || *a.Success != 0.5 || *a.Cost != 2 || len(a.Periods) < 8 || len(a.Periods) > 90 {
				t.Fatalf("%d outcomes in %d periods, success %v, cost %v", a.Outcomes, len(a.Periods), *a.Success, *a.Cost)
			}
			first, last := a.Periods[0], a.Periods[len(a.Periods)-1]
			if *first.Success != 1 || *first.Cost != 1 || !reflect.DeepEqual(first.ByAgent, []int{first.Outcomes, 0}) ||
				*last.Success != 0 || *last.Cost != 3 || !reflect.DeepEqual(last.ByAgent, []int{0, last.Outcomes}) {
				t.Errorf("the first period is %+v and the last %+v", first, last)
			}
			if late := s.activity(int(span.Seconds() / 4)); len(late.Agents) != 1 || late.Agents[0].Agent != "b" {
				t.Errorf("the last quarter has the agents %+v", late.Agents)
			}
		})
	}
}

func TestACellShowsItsHistoryAndWhereItChanged(t *testing.T) {
	s := newTimedService(t)
	s.report("rival", codeTask("hard"), true, 0)
	s.report("rival", codeTask("easy"), true, 0)
	var turn time.Time
	for i := range 1100 {
		if s.now = s.now.Add(time.Second); i == 1000 {
			turn = s.now
		}
		s.report("a", codeTask("hard"), i < 1000, 0)
	}
	cell, err := s.Cell(t.Context(), contract.CellQuery{Agent: "a", Skill: " Code", Context: `{"Difficulty": "hard"}`})
	if err != nil {
		t.Fatal(err)
	}
	outcomes, successes := 0, 0.0
	for _, run := range cell.Runs {
		outcomes, successes = outcomes+run.Outcomes, successes+run.Success*float64(run.Outcomes)
	}
	if len(cell.Runs) > 24 || outcomes != 1100 || math.Abs(successes-1000) > 1e-6 || cell.Runs[0].Success != 1 || cell.Runs[len(cell.Runs)-2].Success != 0 {
		t.Errorf("the runs are %+v", cell.Runs)
	}
	if len(cell.Changes) == 0 || cell.Changes[0].Rose || cell.Changes[0].Time.Before(turn) || len(s.activity(0).Changes) != len(cell.Changes) {
		t.Errorf("it turned at %v, and the changes are %+v", turn, cell.Changes)
	}
	if len(cell.Rivals) != 1 || cell.Rivals[0].Agent != "rival" {
		t.Errorf("the rivals are %+v", cell.Rivals)
	}

	matrix, err := s.Matrix(t.Context(), contract.MatrixQuery{})
	if err != nil || len(matrix.Columns) != 2 || len(matrix.Columns[0].Agents) != 1 || len(matrix.Columns[1].Agents) != 2 {
		t.Errorf("want easy with one agent and then hard with two; got %+v, %v", matrix, err)
	}
}

func TestTheShadowEstimateSumsTheGapsAtEachDecision(t *testing.T) {
	s := newTimedService(t)
	if _, err := s.PutNamespace(t.Context(), "default", contract.Namespace{Mode: contract.Shadow}); err != nil {
		t.Fatal(err)
	}
	for range 20 {
		s.report("good", codeTask("hard"), true, 0)
		s.report("poor", codeTask("hard"), false, 0)
	}
	if a := s.activity(0); a.Shadow.Outcomes != 0 || a.Shadow.Success != nil || !strings.Contains(a.Shadow.NoEvidence, "Send candidates") {
		t.Errorf("outcomes without a decision gave %+v", a.Shadow)
	}
	gain := 0.0
	for _, proposed := range []string{"poor", "good", "poor"} {
		d, err := s.Handoff(t.Context(), contract.Handoff{
			Task: codeTask("hard"), Candidates: []string{"good", "poor"}, Proposed: proposed, Explore: new(false),
		})
		if err != nil {
			t.Fatal(err)
		}
		if proposed == "poor" {
			gain += d.Candidates[0].Mean - d.Candidates[1].Mean
		}
		if _, err := s.Outcome(t.Context(), contract.Outcome{DecisionID: d.ID, Success: new(proposed == "good")}); err != nil {
			t.Fatal(err)
		}
	}
	advice := contract.Advice{Disagreed: 2, Gain: gain}
	want := &contract.ShadowEstimate{Outcomes: 3, Advice: advice, Disagreements: []contract.Disagreement{
		{Agent: "poor", Skill: "code", Context: codeTask("hard").Context, Recommended: "good", Advice: advice},
	}}
	got := s.activity(0).Shadow
	if i := got.Success; i == nil || i.Low < 0.3 || i.High > 0.8 {
		t.Fatalf("two tasks in three would go from about 5%% to 95%%, and got %+v", i)
	}
	if want.Success, want.CostDifference = got.Success, got.CostDifference; gain < 1 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestViewsRefuseABadQuery(t *testing.T) {
	s := newTimedService(t)
	_, tooLong := s.Activity(t.Context(), contract.ActivityQuery{Seconds: 1 << 40})
	_, noJSON := s.Cell(t.Context(), contract.CellQuery{Agent: "a", Skill: "code", Context: "difficulty=hard"})
	_, noAgent := s.Cell(t.Context(), contract.CellQuery{Skill: "code"})
	if !contract.LimitExceeded.Is(tooLong) || !contract.InvalidField.Is(noJSON) || !contract.InvalidField.Is(noAgent) {
		t.Errorf("got %v; %v; %v", tooLong, noJSON, noAgent)
	}
}

func TestAWishToExploreIsNoLossInTheShadowEstimate(t *testing.T) {
	s := newTimedService(t)
	if _, err := s.PutNamespace(t.Context(), "default", contract.Namespace{Mode: contract.Shadow}); err != nil {
		t.Fatal(err)
	}
	for i := range 60 {
		s.report("wired", codeTask("hard"), i%5 < 3, 0)
	}
	d, err := s.Handoff(t.Context(), contract.Handoff{Task: codeTask("hard"), Candidates: []string{"wired", "new"}, Proposed: "wired"})
	if err != nil || d.Recommended != "new" {
		t.Fatalf("got %+v, %v; want a wish to try the new agent", d, err)
	}
	if _, err := s.Outcome(t.Context(), contract.Outcome{DecisionID: d.ID, Success: new(true)}); err != nil {
		t.Fatal(err)
	}
	if got := s.activity(0).Shadow; got.Explore != 1 || got.Success != nil || got.NoEvidence == "" || got.Advice != (contract.Advice{}) {
		t.Errorf("got %+v", got)
	}
}
