package service

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/notify"
)

func newRollout(t *testing.T, controls string) (r *rig, alerts *[]string) {
	r, alerts = newRig(t, func(s *Settings, _ *Options) { s.Policy = "adaptive" }), &[]string{}
	r.Subscribe(notify.Subscriber{Alert: func(a contract.Alert) { *alerts = append(*alerts, a.Kind) }})
	r.setBrake(controls)
	return r, alerts
}

func (r *rig) inSession(n int) contract.Decision {
	return r.ask(fmt.Sprintf(`"session": "s%d", "candidates": ["wired", "other"], "proposed": "wired"`, n))
}

func (r *rig) lift() contract.Lift {
	r.t.Helper()
	lift, err := r.Lift(r.t.Context(), contract.LiftQuery{})
	if err != nil {
		r.t.Fatal(err)
	}
	return lift
}

func TestTheLiftComparesWholeSessions(t *testing.T) {
	r, _ := newRollout(t, `{"share": 0.5}`)
	rng := rand.New(rand.NewPCG(1, 2))
	if lift := r.lift(); lift.Success != nil || lift.Verdict != core.LiftUndecided {
		t.Errorf("with no sessions got %+v", lift)
	}
	const sessions = 600
	for n := range sessions {
		first, second := r.inSession(n), r.inSession(n)
		if first.Group != second.Group || first.Group == core.Control && (first.Chosen() != "wired" || first.Reason != contract.InControl) {
			t.Fatalf("got %+v and %+v", first, second)
		}
		if n%3 == 0 {
			continue // it never reports
		}
		chance, cost := 0.5, 1
		if first.Chosen() == "other" {
			chance, cost = 0.9, 2
		}
		r.report(first, fmt.Sprintf(`"cost": %d`, cost))
		r.report(first, fmt.Sprintf(`"cost": %d, "status": "finished"`, cost))
		r.report(first, fmt.Sprintf(`"success": %v`, rng.Float64() < chance))
	}
	lift := r.lift()
	if lift.Verdict != core.LiftBetter || lift.Success.Low > 0.4 || lift.Success.High < 0.35 || !strings.HasPrefix(lift.Summary, "Routing is better") {
		t.Errorf("got %+v, with %+v", lift, lift.Success)
	}
	if lift.Routed.Sessions+lift.Control.Sessions != sessions || lift.Routed.Scored+lift.Control.Scored != sessions*2/3 || !near(*lift.Control.Cost, 2) {
		t.Errorf("got %+v and %+v", lift.Routed, lift.Control)
	}
}

func TestTheGuardStopsARouterThatAJudgeHasMisled(t *testing.T) {
	r, alerts := newRollout(t, `{"share": 0.5}`)
	go r.Run(t.Context())
	rng := rand.New(rand.NewPCG(1, 2))
	for n := 0; n < 5000 && !slices.Contains(*alerts, contract.AlertGuard); n++ {
		// The judge likes the other agent, which people find much worse.
		d := r.inSession(n)
		liked := d.Chosen() == "other"
		r.report(d, fmt.Sprintf(`"source": "judge", "success": %v`, liked || rng.Float64() < 0.6))
		if n%5 == 0 {
			r.report(d, fmt.Sprintf(`"source": "human", "success": %v`, rng.Float64() < map[bool]float64{true: 0.2, false: 0.8}[liked]))
		}
	}
	n, _ := r.Namespace(t.Context(), "default")
	if n.Mode != contract.Shadow || !strings.Contains(n.GuardReason, "as people rated it") || r.inSession(1).Chosen() != "wired" {
		t.Fatalf("got %+v after %v", n, *alerts)
	}
	r.setBrake(`{"mode": "live"}`)
	r.report(r.inSession(1), `"success": true`)
	if n, _ := r.Namespace(t.Context(), "default"); n.Mode != contract.Live || n.GuardReason != "" {
		t.Errorf("going live again gave %+v", n)
	}
}

func TestABudgetHoldsTheMeanCostHoweverThatIsReported(t *testing.T) {
	for name, outcomes := range map[string][]string{
		"with the verdict": {`"success": %[1]v, "cost": %[2]v`},
		"before it":        {`"cost": %[2]v`, `"success": %[1]v`},
		"after it":         {`"success": %[1]v`, `"cost": %[2]v`},
		"mostly after it":  {`"success": %[1]v, "cost": 0.0001`, `"cost": %[3]v`},
	} {
		r, _ := newRollout(t, `{"budget": {"per_task": 0.002}}`)
		rng, spent, over := rand.New(rand.NewPCG(1, 2)), 0.0, 0
		const tasks = 1000
		for n := range tasks {
			d, chance, cost := r.inSession(n), 0.5, 0.001
			if d.Chosen() == "other" {
				chance, cost = 0.9, 0.01
			}
			spent += cost
			for _, o := range outcomes {
				r.report(d, fmt.Sprintf(o, rng.Float64() < chance, cost, cost-0.0001))
			}
			if n >= tasks/2 && n%10 == 0 && !do(r, r.Activity, `{}`).Spending.Kept {
				over++
			}
		}
		got := do(r, r.Activity, `{}`).Spending
		if mean := spent / tasks; mean > 0.0021 || mean < 0.0017 || !near(got.PerTask, mean) || over > 0 {
			t.Errorf("%s: it spent %v, shows %+v, and was over at %d looks", name, mean, got, over)
		}
	}
}

func TestABudgetThatIsNotMetSaysSo(t *testing.T) {
	r, _ := newRollout(t, `{"budget": {"per_task": 1}}`)
	r.report(r.inSession(1), `"success": true, "cost": 1.2`)
	if got := do(r, r.Activity, `{}`).Spending; *got != (contract.Spending{PerTask: 1.2, Tasks: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestASessionsTotalCountsOnceForItsJobs(t *testing.T) {
	for name, c := range map[string]struct{ second, first, then, total string }{
		"each job has a cost":     {"a", `, "cost": 1.9`, `, "cost": 0.1`, ""},
		"the verdict repeats it":  {"a", `, "cost": 1.9`, `, "cost": 0.1`, `, "cost": 2`},
		"only the verdict has it": {"a", "", "", `, "cost": 2`},
		"two agents share it":     {"b", "", "", `, "cost": 2`},
		"two agents have theirs":  {"b", `, "cost": 1.9`, `, "cost": 0.1`, `, "cost": 2`},
		"one cost is unknown":     {"a", `, "cost": 1`, "", ""},
	} {
		r, _ := newRollout(t, `{"share": 0.999999, "budget": {"per_task": 5}}`)
		r.report(r.ask(`"session": "s", "candidates": ["a"]`), `"status": "finished"`+c.first)
		r.report(r.ask(fmt.Sprintf(`"session": "s", "candidates": [%q]`, c.second)), `"status": "finished"`+c.then)
		do(r, r.Outcome, `{"session": "s", "success": true%s}`, c.total)
		if lift, spent := *r.lift().Routed.Cost, do(r, r.Activity, `{}`).Spending.PerTask; !near(lift, 1) || !near(spent, 1) {
			t.Errorf("%s: a task costs %v in the lift and %v in the budget", name, lift, spent)
		}
	}
}

func TestLateRatingsOfOldSessionsDoNotTripTheGuardAgain(t *testing.T) {
	tr := newTraffic(t, 1, `{"share": 0.5}`, map[string]float64{"cheap": 0.95, "dear": 0.95})
	reason := tr.tripGuard()
	var least, most float64
	_, err := fmt.Sscanf(reason[strings.Index(reason, "(between"):], "(between %f and %f)", &least, &most)
	if err != nil || least <= 0 || most > 100 || !strings.Contains(reason, "--mode live") {
		t.Errorf("the reason is %q", reason)
	}
	old := tr.sessions
	tr.resume()
	for _, s := range old {
		tr.rate(s, 0)
		tr.outcome(contract.Outcome{DecisionID: tr.ask(fmt.Sprintf(`%s, "session": %q`, cheapAndDear, s.name)).ID, Score: &s.answer.score}, core.Usage{})
	}
	tr.settle()
	if lift := tr.lift(); lift.Ended || lift.Routed.Sessions+lift.Control.Sessions > 0 {
		t.Errorf("got %+v", lift)
	}
}

func TestAComparisonWithNoControlGroupHasEnded(t *testing.T) {
	for _, controls := range []string{`{"share": 1}`, `{"share": 0}`, `{"mode": "shadow"}`} {
		for sessions, want := range map[int]string{10: "It was too short to tell.", 100: "Routing was better"} {
			r, _ := newRollout(t, `{"share": 0.5}`)
			for n := range sessions {
				d := r.inSession(n)
				r.report(d, fmt.Sprintf(`"success": %v`, d.Group == core.Routed))
				r.clock = r.clock.Add(time.Hour)
			}
			r.setBrake(controls)
			if l := r.lift(); !l.Ended || l.SessionsNeeded > 0 || !strings.Contains(l.Summary, "2026-03-01") || !strings.Contains(l.Summary, "has ended. "+want) {
				t.Errorf("after %s got %+v", controls, l)
			}
		}
	}
}

func TestLateRatingsThatAgreeWithTheJudgeChangeNothing(t *testing.T) {
	tr := newTraffic(t, 1, `{}`, map[string]float64{"cheap": 0.5, "dear": 0.55})
	for range 400 {
		tr.escalate()
	}
	before, alerts := do(tr.rig, tr.Activity, `{}`), len(tr.alerts)
	for _, s := range tr.sessions {
		tr.rate(s, 0)
	}
	tr.settle()
	after := do(tr.rig, tr.Activity, `{}`)
	if len(tr.alerts) != alerts || len(after.Changes) != len(before.Changes) || len(after.Periods) != len(before.Periods) {
		t.Fatalf("the alerts are %v, and the changes went from %v to %v", tr.alerts, before.Changes, after.Changes)
	}
	for i, p := range before.Periods {
		if q := after.Periods[i]; p.Outcomes != q.Outcomes || p.Outcomes > 0 && !near(*p.Success, *q.Success) {
			t.Errorf("period %d went from %+v to %+v", i, p.Work, q.Work)
		}
	}
}

func TestAControlGroupUnderLearnedTriageRaisesNoAlert(t *testing.T) {
	r, alerts := newRollout(t, `{}`)
	r.watchBlindTriage(120)
	rng := rand.New(rand.NewPCG(1, 2))
	for n := range 500 {
		if n == 250 {
			r.setBrake(`{"share": 0.5}`)
		}
		right := []string{"cards", "cash"}[n%2]
		d := do(r, r.Handoff, `{"task": {"text": %q}, %s, "proposed": "cards", "session": "s%d"}`, request(rng, right), desks, n)
		r.report(d, fmt.Sprintf(`"success": %v`, d.Chosen() == right && rng.Float64() < 0.95))
	}
	if lift := r.lift(); len(*alerts) > 0 || lift.Verdict != core.LiftBetter {
		t.Errorf("the alerts are %v. %s", *alerts, lift.Summary)
	}
}

func TestARegressionRaisesAnAlert(t *testing.T) {
	r, alerts := newRollout(t, `{}`)
	r.teach("a", 90, 10)
	if r.teach("a", 0, 30); !slices.Equal(*alerts, []string{contract.AlertWorse}) {
		t.Errorf("got %v", *alerts)
	}
}

func TestTheControlGroupIsLeftOutOfWhatEscalationGained(t *testing.T) {
	r, _ := newRollout(t, `{"share": 0.5}`)
	routed := 0
	for n := range 20 {
		d := r.ask(fmt.Sprintf(`"session": "s%d", "candidates": ["wired", "other"], "proposed": "wired", "attempts": 2`, n))
		if d.Group == core.Routed {
			routed++
		}
		r.report(d, `"success": true`)
	}
	if got := do(r, r.Activity, `{}`).Escalation; routed == 20 || got.First.Outcomes != routed {
		t.Errorf("of 20 tasks %d were routed, and got %+v", routed, got)
	}
}

func TestTheLiftAsksForScoresWhereThereAreNone(t *testing.T) {
	r, _ := newRollout(t, `{"share": 0.5}`)
	r.report(r.inSession(1), `"status": "finished"`)
	if summary := r.lift().Summary; !strings.Contains(summary, "no session has a score") {
		t.Error(summary)
	}
}
