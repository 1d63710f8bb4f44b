package service

import (
	"slices"
	"testing"

	"cadmas/core"
	"cadmas/internal/contract"
)

func TestAttemptsGoOnUntilTheyRunOutAndSpareFirstAttemptBeliefs(t *testing.T) {
	r := newRig(t, func(s *Settings, _ *Options) { s.Policy = "adaptive" })
	first := r.ask(`"candidates": ["a", "b", "c"], "proposed": "a", "attempts": 2`)
	r.report(first, `"success": false, "cost": 1`)
	second := do(r, r.Handoff, `{"after": %q}`, first.ID)
	if second.Agent == nil || !slices.Equal(second.Failed, []string{first.Chosen()}) || second.Chosen() == first.Chosen() || second.Skill != "code" {
		t.Fatalf("got %+v", second)
	}
	if got := r.report(second, `"success": false, "cost": 5`).Credits[0]; got.Verdict != contract.VerdictFailure || r.observations(got.Agent) != 0 {
		t.Errorf("got %+v", got)
	}
	stop := do(r, r.Handoff, `{"after": %q, "proposed": "a"}`, second.ID)
	if stop.Agent != nil || stop.Reason != core.OutOfAttempts || !slices.Contains(stop.Failed, stop.Fallback) || r.recorded(stop).State != contract.JobClosed {
		t.Errorf("got %+v", stop)
	}
	activity, err := r.Activity(t.Context(), contract.ActivityQuery{})
	if err != nil || activity.Outcomes != 1 || *activity.Escalation.First.Cost != 1 || *activity.Escalation.Later.Cost != 5 {
		t.Errorf("got %+v, %v", activity, err)
	}
}

func TestAnOutageUsesUpNoAttempt(t *testing.T) {
	r := newRig(t, func(s *Settings, _ *Options) { s.Policy = "adaptive" })
	first := r.ask(`"candidates": ["a", "b"], "attempts": 2`)
	r.report(first, `"status": "unavailable"`)
	if next := do(r, r.Handoff, `{"after": %q}`, first.ID); next.Agent == nil || next.Chosen() == first.Chosen() || len(next.Failed) != 0 {
		t.Errorf("got %+v", next)
	}
}
