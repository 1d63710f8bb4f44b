package service

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"cadmas/core"
	"cadmas/internal/contract"
)

func newRollout(t *testing.T, controls string) (r *rig, alerts *[]string) {
	r, alerts = newRig(t, func(s *Settings, _ *Options) { s.Policy = "adaptive" }), &[]string{}
	r.Subscribe(Subscriber{Alert: func(a contract.Alert) { *alerts = append(*alerts, a.Kind) }})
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

func TestABudgetHoldsTheMeanCostAndItsLackIsWarnedOf(t *testing.T) {
	for budget, want := range map[float64]float64{0: 10, 4: 4} {
		r, alerts := newRollout(t, fmt.Sprintf(`{"budget": {"per_task": %v}}`, budget))
		rng, spent := rand.New(rand.NewPCG(1, 2)), 0.0
		const tasks = 2000
		for n := range tasks {
			d, chance, cost := r.inSession(n), 0.5, 1.0
			if d.Chosen() == "other" {
				chance, cost = 0.9, 10
			}
			spent += cost
			r.report(d, fmt.Sprintf(`"success": %v, "cost": %v`, rng.Float64() < chance, cost))
		}
		if mean := spent / tasks; mean > want*1.05 || mean < want*0.85 || slices.Contains(*alerts, contract.AlertCost) != (budget == 0) {
			t.Errorf("with a budget of %v it spent %v, and raised %v", budget, mean, *alerts)
		}
	}
}

func TestARegressionRaisesAnAlert(t *testing.T) {
	r, alerts := newRollout(t, `{}`)
	r.teach("a", 90, 10)
	if r.teach("a", 0, 30); !slices.Equal(*alerts, []string{contract.AlertWorse}) {
		t.Errorf("got %v", *alerts)
	}
}

func TestIdenticalAgentsGainNothingInShadowMode(t *testing.T) {
	for seed := range uint64(10) {
		r, _ := newRollout(t, `{"mode": "shadow"}`)
		rng := rand.New(rand.NewPCG(seed, 2))
		for i := range 40 {
			do(r, r.Outcome, `{%s, "agent": "a%d", "success": %v}`, codeTask, i%4, rng.Float64() < 0.6)
		}
		for range 100 {
			r.report(r.ask(`"candidates": ["a0", "a1", "a2", "a3"], "proposed": "a0"`), fmt.Sprintf(`"success": %v`, rng.Float64() < 0.6))
		}
		activity, err := r.Activity(t.Context(), contract.ActivityQuery{})
		if i := activity.Shadow.Success; err != nil || i != nil && i.Low > 0 {
			t.Errorf("seed %d claims %+v, %v", seed, i, err)
		}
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
