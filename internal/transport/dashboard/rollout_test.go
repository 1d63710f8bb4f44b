package dashboard_test

import (
	"fmt"
	"testing"

	"cadmas/internal/contract"
)

func TestTheGuardSaysWhyItStoppedRouting(t *testing.T) {
	r := newRig(t)
	r.control(contract.Namespace{Share: new(0.5), Budget: &contract.Budget{PerTask: 1}})
	for i := 0; do(r, r.Namespace, contract.DefaultNamespace).GuardReason == "" && i < 1000; i++ {
		d := do(r, r.Handoff, contract.Handoff{Task: taskOf("code"), Candidates: []string{"a", "b"}, Proposed: "a", Session: fmt.Sprint(i)})
		do(r, r.Outcome, contract.Outcome{DecisionID: d.ID, Success: new(d.KeepsProposal()), Cost: new(2.0)})
	}
	p := open(t, r.URL)
	p.see("#alerts", "The guard has stopped routing", "Routing was worse", "--mode live")
	p.click("#alerts a")
	p.see("#lift .summary", "Ended", "2025-03-03", "worse")
	p.see("#lift tbody tr:first-child", "Success100.0%0.0%")
	p.see("#limits", "Tripped", "Over $1 a task", "cost $2 each")
	p.onAPhone()
	p.fits("#lift td")
}

func TestWithoutEvidenceTheRolloutGivesNoFigure(t *testing.T) {
	r := newRig(t)
	r.control(contract.Namespace{Mode: contract.Shadow})
	for i := range 30 {
		r.rate(do(r, r.Handoff, contract.Handoff{Task: taskOf("code"), Candidates: []string{"wired", "untried"}, Proposed: "wired"}), i%2 == 0)
	}
	p := open(t, r.URL+"/#/rollout")
	p.see("#shadow", "of tasks to another agent", "A control group")
	p.lacks("#shadow, #lift", "points")
}

func TestEscalationShowsItsOrderItsGainAndItsJudge(t *testing.T) {
	r := newRig(t)
	r.teach(10, "cheap", "code", true, 1)
	r.teach(20, "dear", "code", true, 10)
	attempt := func(after string, passes, right bool) contract.Decision {
		d := do(r, r.Handoff, contract.Handoff{
			Task: taskOf("code"), Candidates: []string{"cheap", "dear"}, Attempts: 2, After: after, SuccessValue: new(100.0), Explore: new(false),
		})
		cost := map[string]float64{"cheap": 1, "dear": 10}[d.Chosen()]
		do(r, r.Outcome, contract.Outcome{DecisionID: d.ID, Source: contract.FromJudge, Success: &passes, Cost: &cost})
		do(r, r.Outcome, contract.Outcome{DecisionID: d.ID, Source: contract.FromHuman, Success: &right})
		return d
	}
	attempt("", true, true)
	attempt("", true, true)
	attempt("", true, false)
	failed := attempt("", false, false)
	attempt(failed.ID, true, true)

	p := open(t, r.URL)
	p.see("#escalation", "+25.0 points", "from 50.0% to 75.0%", "from $1 to $3.5")
	p.see("#judges", "80%")
	p.visit("decision?id=" + failed.ID)
	p.see("#attempts tbody tr:nth-child(1)", "1cheap", "✕")
	p.see("#attempts tbody tr:nth-child(2)", "2dear", "Success")
}
