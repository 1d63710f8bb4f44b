package service_test

import (
	"context"
	"math"
	"reflect"
	"slices"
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

func TestShadowModeShowsWhereTheSidecarWouldHaveChosenOtherwise(t *testing.T) {
	s := newTimedService(t)
	if _, err := s.PutNamespace(t.Context(), "default", contract.Namespace{Mode: contract.Shadow}); err != nil {
		t.Fatal(err)
	}
	for i := range 60 {
		s.report("good", codeTask("hard"), i%5 < 3, 0)
		s.report("poor", codeTask("hard"), i%5 < 1, 0)
	}
	if a := s.activity(0); a.Shadow != nil {
		t.Errorf("outcomes without a decision gave %+v", a.Shadow)
	}
	for _, pool := range [][]string{{"poor", "good"}, {"good", "poor"}, {"poor", "good"}, {"good", "new"}} {
		d, err := s.Handoff(t.Context(), contract.Handoff{Task: codeTask("hard"), Candidates: pool, Proposed: pool[0]})
		if err == nil {
			_, err = s.Outcome(t.Context(), contract.Outcome{DecisionID: d.ID, Success: new(pool[0] == "good")})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	hard := codeTask("hard").Context
	want := &contract.ShadowAdvice{Outcomes: 4, Disagreed: 3, Exploring: 1, Disagreements: []contract.Disagreement{
		{Agent: "poor", Skill: "code", Context: hard, Recommended: "good", Disagreed: 2},
		{Agent: "good", Skill: "code", Context: hard, Recommended: "new", Disagreed: 1, Exploring: 1},
	}}
	if got := s.activity(0).Shadow; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestAChangeIsListedForEachSkillThatItShowsIn(t *testing.T) {
	s, skills := newTimedService(t), []string{"code", "math", "prose"}
	for i := range 660 {
		s.report("a", &contract.Task{Skill: skills[i%3], Context: contract.Labels{}}, i < 600 && i%10 > 0, 0)
	}
	for _, skill := range skills {
		if changes := s.activity(0).Changes; !slices.ContainsFunc(changes, func(c contract.CellChange) bool { return c.Skill == skill && !c.Rose }) {
			t.Errorf("%s is not among %+v", skill, changes)
		}
	}
}

func TestACellShowsNoCostOfAnotherSkillAndNoAgentThatIsUnknown(t *testing.T) {
	s := newTimedService(t)
	s.report("a", codeTask("easy"), true, 0.5)
	if _, err := s.Outcome(t.Context(), contract.Outcome{Agent: "a", Task: &contract.Task{Skill: "math"}, Success: new(true), Tokens: new(700.0)}); err != nil {
		t.Fatal(err)
	}
	if cell, err := s.Cell(t.Context(), contract.CellQuery{Agent: "a", Skill: "math"}); err != nil || cell.Cost != nil || *cell.Tokens != 700 {
		t.Errorf("got %+v, %v", cell.Terms, err)
	}
	if _, err := s.Cell(t.Context(), contract.CellQuery{Agent: "nobody", Skill: "math"}); !contract.AgentNotFound.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestAJudgesAgreementOutlastsItsNewerVerdicts(t *testing.T) {
	s := newTimedService(t)
	d, err := s.Handoff(t.Context(), contract.Handoff{Task: codeTask("easy"), Candidates: []string{"a"}})
	outcomes := []contract.Outcome{{DecisionID: d.ID, Success: new(false), Source: contract.FromHuman}, {DecisionID: d.ID, Success: new(true), Source: contract.FromJudge}}
	for range 10_000 {
		outcomes = append(outcomes, contract.Outcome{Agent: "a", Task: codeTask("easy"), Success: new(true), Source: contract.FromJudge})
	}
	for i := 0; i < len(outcomes) && err == nil; i++ {
		_, err = s.Outcome(t.Context(), outcomes[i])
	}
	got, readErr := s.JudgeAgreement(t.Context(), contract.JudgeQuery{})
	if want := []contract.Agreement{{Judge: "judge", Compared: 1, TooLenient: 1}}; err != nil || readErr != nil || !slices.Equal(got.Judges, want) {
		t.Errorf("got %+v, %v, %v", got, err, readErr)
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
