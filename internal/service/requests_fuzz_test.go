package service

import (
	"context"
	"encoding/json"
	"testing"

	"cadmas/internal/contract"
)

// answerOrProblem sends a body to a call. It may be refused, but not as the sidecar's own fault.
func answerOrProblem[In, Out any](t *testing.T, body string, call func(context.Context, In) (Out, error)) {
	var (
		in  In
		out Out
	)
	err := contract.Decode([]byte(body), &in)
	if err == nil {
		out, err = call(t.Context(), in)
	}
	if err == nil {
		_, err = json.Marshal(out) // a NaN would fail here
	}
	if err != nil && contract.ProblemOf(err).Status >= 500 {
		t.Errorf("%T: %v", in, err)
	}
}

func FuzzRequests(f *testing.F) {
	const task = `"task": {"text": "1. Fix it\n2. Sum it", "context": {"difficulty": "hard", "team": 7}}`
	f.Add(`{"skills": ["code", "*"], "confidence": [{"skill": "code", "context": {"tool_use": true}, "value": 0.8}], "cost": 2}`,
		`{"agent": "a", `+task+`, "score": 0.5, "cost": 1, "occurred_at": "2026-02-28T09:30:00+01:00"}`,
		`{`+task+`, "candidates": ["a", "b"], "from": "b", "session": "s", "success_value": 3}`)
	f.Add(`{"confidence": {"code": 1}, "revision": null}`, `{"agent": "a", `+task+`, "status": "declined"}`, `{`+task+`, "backbone": "m"}`)
	f.Fuzz(func(t *testing.T, agent, outcome, question string) {
		r := newRig(t, func(s *Settings, _ *Options) { s.Policy = DefaultSettings().Policy })
		answerOrProblem(t, agent, func(ctx context.Context, p contract.AgentPatch) (contract.Agent, error) {
			return r.PatchAgent(ctx, "", "a", p)
		})
		answerOrProblem(t, outcome, r.Outcome)
		answerOrProblem(t, question, r.Handoff)
		answerOrProblem(t, question, r.Delegate)
		answerOrProblem(t, question, r.PlanTeam)
	})
}
