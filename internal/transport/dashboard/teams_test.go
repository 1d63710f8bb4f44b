package dashboard_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func TestATrainedModelsGraphShowsEveryRoleAndEdge(t *testing.T) {
	model := filepath.Join(testkit.Root(), "internal", "team", "planner", "testdata", "format-1.json")
	s := testkit.Start(t, testkit.Serve{Config: fmt.Sprintf("teams: {model: %q}", model)})
	team := send[contract.Team](t, s, "POST /v1/teams", contract.TeamRequest{Task: &contract.Task{Text: "Debug this tricky Python function"}, Backbone: "m5"})
	p := open(t, s.URL+"/#/team?id="+team.ID)
	p.see("#details", "The model")
	p.see("#plan .arrow", "programmer hears mathematician (97%)", "summarizer hears mathematician", "summarizer hears programmer")
	p.see("#roles", "63%")
	if roles, arrows := p.count("#plan .role"), p.count("#plan .arrow"); roles != 3 || arrows != 3 {
		t.Errorf("the graph has %d roles and %d arrows, want 3 of each", roles, arrows)
	}
}

func TestFifteenRolesCanBeReadOnAPhone(t *testing.T) {
	roles := "roles:\n"
	for i := range 15 {
		roles += fmt.Sprintf("  - {name: clinical-pharmacologist-%d, description: Drugs and doses.}\n", i)
	}
	s := testkit.Start(t, testkit.Serve{Config: fmt.Sprintf("teams: {roles: %q}", testkit.WriteFile(t, "roles.yaml", roles))})
	testkit.As[contract.Agent](t, 200, s.Call(t, "PUT /v1/agents/weak", `{"backbone": "m", "confidence": 0.01}`))
	team := send[contract.Team](t, s, "POST /v1/teams", contract.TeamRequest{Task: hardCode(), Backbone: "m"})
	p := open(t, s.URL+"/#/team?id="+team.ID)
	p.onAPhone()
	p.see("h1", "A team of 15")
	p.fits("#plan .role")
	p.lacks("#roles", "Activation")
}

func TestATeamsSecondAttemptLinksToItsFirst(t *testing.T) {
	r := newRig(t)
	plan := do(r, r.PlanTeam, contract.TeamRequest{Task: hardCode(), Backbone: "m", Attempts: 2})
	do(r, r.Outcome, contract.Outcome{DecisionID: plan.ID, Success: new(false)})
	plan = do(r, r.PlanTeam, contract.TeamRequest{After: plan.ID})
	p := open(t, r.URL+"/#/team?id="+plan.ID)
	p.see("h1", "A team of 3")
	p.click("#details a")
	p.see("#formations", "Alone, although the plan was a team: a team can follow if this fails")
}
