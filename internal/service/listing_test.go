package service

import (
	"fmt"
	"slices"
	"testing"

	"cadmas/internal/contract"
)

func TestBeliefsAreFilteredAndPaged(t *testing.T) {
	r := newRig(t)
	for n := range 12 {
		do(r, r.Outcome, `{"agent": "a%d", "task": {"skill": "s%d", "context": {"tool_use": %v, "x": 1}}, "score": 1}`, n%3, n%2, n < 6)
	}
	var paged []contract.Belief
	for q := (contract.BeliefQuery{Limit: 5}); ; {
		page, err := r.Beliefs(t.Context(), q)
		if paged, q.Cursor = append(paged, page.Beliefs...), page.Next; err != nil || page.Next == "" {
			break
		}
	}
	if whole := r.beliefs(contract.BeliefQuery{}); len(whole) != 12 || fmt.Sprint(paged) != fmt.Sprint(whole) {
		t.Errorf("paged %v, whole %v", paged, whole)
	}
	for q, want := range map[contract.BeliefQuery]int{
		{Agent: "a1"}: 4, {Skill: "S1"}: 6, {Context: "Tool_Use=true"}: 6, {Agent: "a1", Skill: "s1", Context: "x=1,tool_use=no"}: 1, {Namespace: "other"}: 0,
	} {
		if got := len(r.beliefs(q)); got != want {
			t.Errorf("%+v: got %d, want %d", q, got, want)
		}
	}
}

func TestDecisionsAreFilteredAndPagedNewestFirst(t *testing.T) {
	r := newRig(t)
	var ids []string
	for n, fields := range []string{`"success": true`, `"status": "declined"`, `"success": true, "agent": "b"`, `"status": "declined"`, ``} {
		d := do(r, r.Handoff, `{"task": {"skill": "s%d"}, "candidates": ["a", "b"], "proposed": "a", "session": "c%d"}`, n, n%2)
		if ids = append(ids, d.ID); fields != "" {
			r.report(d, fields)
		}
	}
	for q, want := range map[contract.DecisionQuery][]int{
		{}:                                  {4, 3, 2, 1, 0},
		{Agent: "b"}:                        {2},
		{Skill: "S3"}:                       {3},
		{Session: "c0"}:                     {4, 2, 0},
		{Verdict: "success"}:                {2, 0},
		{Verdict: "misdelegation"}:          {3, 1},
		{Verdict: "success", Session: "c1"}: nil,
		{Namespace: "other"}:                nil,
	} {
		var got []int
		for q.Limit = 2; ; {
			page, err := r.Decisions(t.Context(), q)
			for _, d := range page.Decisions {
				got = append(got, slices.Index(ids, d.ID))
			}
			if q.Cursor = page.Next; err != nil || page.Next == "" {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v: got %v, want %v", q, got, want)
		}
	}
}
