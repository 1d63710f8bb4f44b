package service

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/ledger"
)

func TestARepeatCountsOnce(t *testing.T) {
	r := newRig(t)
	d := r.ask(`"candidates": ["a"]`)
	var callers sync.WaitGroup
	receipts := make([]contract.Receipt, 16)
	for i := range receipts {
		callers.Go(func() { receipts[i] = r.report(d, `"success": true`) })
	}
	callers.Wait()
	fresh := slices.DeleteFunc(slices.Clone(receipts), func(r contract.Receipt) bool { return r.Duplicate })
	if len(fresh) != 1 || receipts[0].ID != receipts[15].ID || !r.report(d, `"score": 1`).Duplicate || r.observations("a") != 1 {
		t.Errorf("got %+v", receipts)
	}
}

func TestAnIDGuardsAnOutcomeThatStandsAlone(t *testing.T) {
	r := newRig(t)
	const body = `{"id": "x", "agent": "a", "task": {"text": %q, "skill": "code"}, "score": 0.25}`
	do(r, r.Outcome, body, "one")
	_, err := try(r, r.Outcome, body, "another")
	if !do(r, r.Outcome, body, "one").Duplicate || !contract.OutcomeConflict.Is(err) || r.observations("a") != 1 {
		t.Errorf("got %v, with %d observations", err, r.observations("a"))
	}
}

func TestAVerdictOnARunCountsOnceForEachAgentAndCell(t *testing.T) {
	r := newRig(t)
	run := []contract.Decision{r.ask(`"candidates": ["a"]`), r.ask(`"candidates": ["b"]`), r.ask(`"candidates": ["a"]`)}
	body := fmt.Sprintf(`{"decision_ids": [%q, %q, %q], "success": true, "cost": 9}`, run[0].ID, run[1].ID, run[2].ID)
	receipt := do(r, r.Outcome, "%s", body)
	if len(receipt.Credits) != 2 || !do(r, r.Outcome, "%s", body).Duplicate || r.observations("a") != 1 || r.observations("b") != 1 {
		t.Errorf("got %+v", receipt)
	}
	for _, d := range run {
		if got := r.recorded(d).Outcomes; len(got) != 1 || got[0].Cost != nil {
			t.Errorf("a decision of the run has %+v", got)
		}
	}
}

func TestCreditGoesToTheAgentThatDidTheWorkAtItsRevisionThen(t *testing.T) {
	r := newRig(t)
	r.patch("b", `{"revision": "v1"}`)
	d := r.ask(`"candidates": ["a", "b"], "proposed": "a"`)
	r.patch("b", `{"revision": "v2"}`)
	r.report(d, `"agent": "b", "success": true`)
	stored, err := r.jobs.Ledger.ByDecision("default", d.ID)
	if err != nil || r.observations("a") != 0 || r.observations("b") != 1 || stored[0].Outcome.Revision != "v1" {
		t.Errorf("got %+v, %v", stored[0].Outcome, err)
	}
}

func TestStatuses(t *testing.T) {
	for status, want := range map[string]struct {
		observations int
		open         bool
	}{"unavailable": {0, true}, "cancelled": {0, false}, "declined": {1, false}} {
		r := newRig(t)
		d := r.ask(`"candidates": ["a", "b"], "proposed": "a"`)
		r.report(d, `"status": "`+status+`"`)
		_, err := try(r, r.Outcome, `{"decision_id": %q, "agent": "b", "success": true}`, d.ID)
		if r.observations("a") != want.observations || (err == nil) != want.open {
			t.Errorf("%s: %d observations, and a later outcome gave %v", status, r.observations("a"), err)
		}
	}
}

func TestAnOutageGrowsToABoundAndSparesCompetence(t *testing.T) {
	r := newRig(t)
	r.teach("best", 20, 0)
	before := r.beliefs(contract.BeliefQuery{})[0].Estimate
	const both = `"candidates": ["best", "spare"]`
	outFor := func() time.Duration {
		start := r.clock
		for _, d := range []contract.Decision{r.ask(both), r.ask(both), r.ask(both)} {
			r.report(d, `"status": "unavailable"`)
		}
		for r.ask(both).Chosen() == "spare" {
			r.clock = r.clock.Add(5001 * time.Millisecond)
		}
		return r.clock.Sub(start).Truncate(5 * time.Second)
	}
	for _, seconds := range []time.Duration{10, 20, 40, 80, 160, 300, 300} {
		if got := outFor(); got != seconds*time.Second {
			t.Fatalf("out for %v, want %ds", got, seconds)
		}
	}
	if after := r.beliefs(contract.BeliefQuery{})[0].Estimate; after != before {
		t.Errorf("the belief went from %+v to %+v", before, after)
	}
	if r.teach("best", 1, 0); outFor() != 10*time.Second {
		t.Error("an answer did not reset the outage")
	}
}

func TestNothingIsLearnedWhileLearningIsOff(t *testing.T) {
	r := newRig(t)
	r.setBrake(`{"learning": false}`)
	r.setBrake(`{"mode": "live"}`)
	d := r.ask(`"candidates": ["a"]`)
	r.report(d, `"success": false`)
	r.setBrake(`{"learning": true}`)
	r.teach("a", 1, 0)
	if got := r.recorded(d).Outcomes; r.observations("a") != 1 || len(got) != 1 || got[0].Learned {
		t.Errorf("%d observations, and %+v", r.observations("a"), got)
	}
}

func TestLocalBeliefsBelongToTheirObserver(t *testing.T) {
	for beliefs, want := range map[string]int{sharedBeliefs: 1, localBeliefs: 0} {
		r := newRig(t, func(s *Settings, _ *Options) { s.Learning.Beliefs = beliefs })
		r.report(r.ask(`"candidates": ["a"], "from": "x"`), `"success": true`)
		own, other := r.ask(`"candidates": ["a"], "from": "x"`), r.ask(`"candidates": ["a"], "from": "y"`)
		if own.Candidates[0].Observations != 1 || other.Candidates[0].Observations != want || len(r.beliefs(contract.BeliefQuery{Observer: "y"})) != want {
			t.Errorf("%s: x sees %+v, and y %+v", beliefs, own.Candidates, other.Candidates)
		}
	}
}

func TestARetractedOutcomeCanBeCorrectedButNotRetried(t *testing.T) {
	r := newRig(t)
	go r.Run(t.Context())
	d := r.ask(`"candidates": ["a"]`)
	id := r.report(d, `"success": false`).ID
	for _, want := range []int{1, 0} {
		if got := do(r, r.Retract, `{"ids": [%q]}`, id); got.Retracted != want || !got.Applied {
			t.Errorf("got %+v, want %d", got, want)
		}
	}
	if !r.report(d, `"success": false`).Duplicate || r.observations("a") != 0 {
		t.Error("a retry undid the retraction")
	}
	r.report(d, `"success": true`)
	if got := r.recorded(d).Outcomes; len(got) != 2 || !got[0].Retracted || got[1].Retracted || r.observations("a") != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestALateReportIsDatedButNeverBeforeItsDecision(t *testing.T) {
	r := newRig(t)
	first, second := r.ask(`"candidates": ["a"]`), r.ask(`"candidates": ["a"]`)
	r.clock = r.clock.Add(time.Hour)
	r.report(first, `"score": 1, "occurred_at": "2026-03-01T01:30:00+01:00"`)
	r.report(second, `"score": 1, "occurred_at": "2026-02-28T00:00:00Z"`)
	var got []string
	err := r.jobs.Ledger.Outcomes("default", 0, r.clock.UnixNano(), func(e ledger.Entry) error {
		got = append(got, e.At().Format(time.TimeOnly))
		return nil
	})
	if err != nil || !slices.Equal(got, []string{"00:00:00", "00:30:00"}) {
		t.Errorf("got %v, %v", got, err)
	}
}
