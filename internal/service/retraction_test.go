package service

import (
	"reflect"
	"testing"
	"time"

	"cadmas/internal/contract"
)

func TestARetractionOfAPeriodTakesOnlyTheVerdictsThatItShowed(t *testing.T) {
	r := newRig(t)
	go r.Run(t.Context())
	since := contract.TimeOf(r.clock.Add(-time.Hour))
	for range 10 {
		d := r.ask(`"candidates": ["refunds"]`)
		r.report(d, `"status": "working", "cost": 1`)
		r.report(d, `"success": false, "source": "judge"`)
		do(r, r.Outcome, `{"task": {"text": "my money back"}, "agent": "refunds", "specialists": ["refunds", "sales"], "status": "finished"}`)
	}
	overruled := r.ask(`"candidates": ["refunds"]`)
	r.report(overruled, `"success": false, "source": "judge"`)
	r.report(overruled, `"success": true, "source": "human"`)
	r.teach("refunds", 2, 1)
	r.teach("sales", 0, 1)
	r.jobs.Ledger.Settled(t.Context(), "default")

	type counts = map[contract.Source]int
	for _, step := range []struct {
		fields string
		want   contract.Retracted
		left   int
	}{
		{`"dry_run": true`, contract.Retracted{Retracted: 15, Successes: counts{"human": 1, "program": 2}, Failures: counts{"judge": 11, "program": 1}}, 14},
		{`"source": "human"`, contract.Retracted{Retracted: 1, Successes: counts{"human": 1}, Applied: true}, 14}, // the judge's counts again
		{`"source": "judge"`, contract.Retracted{Retracted: 11, Failures: counts{"judge": 11}, Applied: true}, 3},
		{`"source": ""`, contract.Retracted{Retracted: 3, Successes: counts{"program": 2}, Failures: counts{"program": 1}, Applied: true}, 0},
	} {
		got := do(r, r.Retract, `{"agent": "refunds", "since": %q, %s}`, since, step.fields)
		if left := r.observations("refunds"); !reflect.DeepEqual(got, step.want) || left != step.left {
			t.Errorf("%s: got %+v with %d left, want %+v with %d", step.fields, got, left, step.want, step.left)
		}
	}
	if costs := r.recorded(overruled).Outcomes; len(costs) != 2 || r.observations("sales") != 1 {
		t.Errorf("got %+v, and %d outcomes of another agent", costs, r.observations("sales"))
	}
	if d := do(r, r.Handoff, `{"task": {"text": "my money back"}, "specialists": ["refunds", "sales"]}`); d.Triage == nil || d.Triage.Agent != "refunds" {
		t.Errorf("triage has lost its lessons: %+v", d.Triage)
	}
	if _, err := try(r, r.Retract, `{"agent": "refunds", "since": %q, "source": "judges"}`, since); !contract.InvalidField.Is(err) {
		t.Errorf("an unknown source got %v", err)
	}
}
