package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func TestWrongRequestsNameTheCauseAndChangeNothing(t *testing.T) {
	overBothTransports(t, wrongRequests)
}

func wrongRequests(t *testing.T, s *testkit.Sidecar, call transport) {
	s.Call(t, "PUT /v1/agents/a", `{"skills": ["code"]}`)
	closed := handoff(t, s, `{`+codeTask+`, "request_id": "r"}`).ID
	outcome(t, s, `{"id": "o", "decision_id": %q, "success": true}`, closed)
	open := handoff(t, s, `{`+codeTask+`}`).ID
	null := handoff(t, s, `{"task": {"skill": "math"}}`).ID
	state := func() (all string) {
		for _, route := range []string{"beliefs", "agents", "decisions", "namespaces"} {
			all += string(s.Call(t, "GET /v1/"+route, "").Body)
		}
		return all
	}
	before := state()

	many := make([]string, 1001)
	for i := range many {
		many[i] = fmt.Sprint("agent-", i)
	}
	const handoffs, outcomes, retractions = "POST /v1/handoffs", "POST /v1/outcomes", "POST /v1/retractions"
	for _, c := range []struct {
		name, route, body string
		status            int
		code, detail      string
	}{
		{"no body", handoffs, ``, 400, "malformed_json", "JSON object"},
		{"cut short", handoffs, `{"task": {`, 400, "malformed_json", "not valid JSON"},
		{"an array", handoffs, `[]`, 400, "malformed_json", "JSON object"},
		{"two objects", handoffs, `{"task": {}} {}`, 400, "malformed_json", "one object"},
		{"no task", handoffs, `{}`, 400, "invalid_field", "task is missing"},
		{"a misspelt field", handoffs, `{"task": {}, "candidate": ["a"]}`, 400, "unknown_field", `did you mean "candidates"`},
		{"a task that is a string", handoffs, `{"task": "fix it"}`, 400, "invalid_field", "task cannot be this string"},
		{"text that is a number", handoffs, `{"task": {"text": 3}}`, 400, "invalid_field", "task.text"},
		{"an unknown difficulty", handoffs, `{"task": {"context": {"difficulty": "brutal"}}}`, 400, "invalid_field", "easy, medium, hard"},
		{"a nested label", handoffs, `{"task": {"context": {"repo": {}}}}`, 400, "invalid_field", "context.repo"},
		{"nine labels", handoffs, `{"task": {"context": {"a":1,"b":1,"c":1,"d":1,"e":1,"f":1,"g":1,"h":1,"i":1}}}`, 400, "limit_exceeded", "limit is 8"},
		{"a blank candidate", handoffs, `{"task": {}, "candidates": ["a", " "]}`, 400, "invalid_field", "candidates[1]"},
		{"a control character", handoffs, `{"task": {}, "namespace": "a\u0000b"}`, 400, "invalid_field", "namespace"},
		{"a long name", handoffs, `{"task": {}, "from": "` + strings.Repeat("é", 129) + `"}`, 400, "limit_exceeded", "limit is 256"},
		{"too many candidates", handoffs, `{"task": {}, "candidates": ` + quoted(many) + `}`, 400, "limit_exceeded", "limit is 1000"},
		{"too large", handoffs, `{"task": {"text": "` + strings.Repeat("x", 4<<20) + `"}}`, 413, "request_too_large", "4 MiB"},
		{"a negative worth", handoffs, `{"task": {}, "success_value": -1}`, 400, "invalid_field", "success_value"},
		{"a request id with another body", handoffs, `{"task": {}, "request_id": "r"}`, 409, "request_conflict", "request_id"},

		{"no subject", outcomes, `{"success": true}`, 400, "invalid_field", "decision_id"},
		{"two subjects", outcomes, `{"decision_id": "x", "decision_ids": ["y"], "success": true}`, 400, "invalid_field", "exactly one"},
		{"no result", outcomes, `{"decision_id": "` + open + `"}`, 400, "invalid_field", "exactly one"},
		{"two results", outcomes, `{"decision_id": "` + open + `", "success": true, "score": 0}`, 400, "invalid_field", "exactly one"},
		{"a score above 1", outcomes, `{"decision_id": "` + open + `", "score": 1.5}`, 400, "invalid_field", "score is 1.5"},
		{"a negative cost", outcomes, `{"decision_id": "` + open + `", "score": 1, "cost": -1}`, 400, "invalid_field", "cost"},
		{"an unknown status", outcomes, `{"decision_id": "` + open + `", "status": "failed"}`, 400, "invalid_field", "declined"},
		{"a date in words", outcomes, `{"decision_id": "` + open + `", "score": 1, "occurred_at": "today"}`, 400, "invalid_field", "occurred_at"},
		{"a date to come", outcomes, `{` + codeTask + `, "agent": "a", "score": 1, "occurred_at": "2999-01-01T00:00:00Z"}`, 400, "invalid_field", "future"},
		{"a task without its agent", outcomes, `{` + codeTask + `, "score": 1}`, 400, "invalid_field", "agent is missing"},
		{"a null answer without an agent", outcomes, `{"decision_id": "` + null + `", "score": 1}`, 400, "invalid_field", "agent"},
		{"an unknown decision", outcomes, `{"decision_id": "x", "score": 1}`, 404, "decision_not_found", "agent and task"},
		{"another namespace's decision", outcomes, `{"namespace": "n", "decision_id": "` + open + `", "score": 1}`, 404, "decision_not_found", "namespace"},
		{"a run with one unknown decision", outcomes, `{"decision_ids": ["` + open + `", "x"], "score": 1}`, 404, "decision_not_found", `"x"`},
		{"a contradiction", outcomes, `{"decision_id": "` + closed + `", "success": false}`, 409, "outcome_conflict", "retract"},
		{"an id of another outcome", outcomes, `{"id": "o", "decision_id": "` + open + `", "success": true}`, 409, "outcome_conflict", "new id"},

		{"nothing to retract", retractions, `{}`, 400, "invalid_field", "ids"},
		{"one unknown id", retractions, `{"ids": ["o", "x"]}`, 404, "outcome_not_found", `"x"`},
		{"a decision's id", retractions, `{"ids": ["` + closed + `"]}`, 404, "outcome_not_found", `its outcome is "o"`},
		{"a misspelt agent", retractions, `{"agent": "A", "since": "2020-01-01T00:00:00Z"}`, 404, "agent_not_found", `did you mean "a"`},
		{"a range backwards", retractions, `{"agent": "a", "since": "2021-01-01T00:00:00Z", "until": "2020-01-01T00:00:00Z"}`, 400, "invalid_field", "swap"},

		{"a confidence above 1", "PUT /v1/agents/a", `{"confidence": {"code": 80}}`, 400, "invalid_field", "confidence is 80"},
		{"a confidence in words", "PATCH /v1/agents/a", `{"confidence": "high"}`, 400, "invalid_field", "confidence must be"},
		{"a misspelt patch", "PATCH /v1/agents/a", `{"skill": ["code"]}`, 400, "unknown_field", `did you mean "skills"`},
		{"two names", "PUT /v1/agents/a", `{"name": "b"}`, 400, "invalid_field", "in the address"},
		{"an unknown agent", "DELETE /v1/agents/b", ``, 404, "agent_not_found", `"b"`},
		{"an unknown mode", "PUT /v1/namespaces/n", `{"mode": "off"}`, 400, "invalid_field", "live or shadow"},
		{"a misspelt filter", "GET /v1/beliefs?agnet=a", ``, 400, "unknown_field", `"agnet"`},
		{"a limit in words", "GET /v1/decisions?limit=all", ``, 400, "invalid_field", "limit"},
		{"an empty time", "GET /v1/decisions?until=", ``, 400, "invalid_field", "until is empty"},
		{"a large page", "GET /v1/decisions?limit=1001", ``, 400, "limit_exceeded", "1000"},
		{"an unknown verdict", "GET /v1/decisions?verdict=bad", ``, 400, "invalid_field", "misdelegation"},
		{"a made-up cursor", "GET /v1/beliefs?cursor=x", ``, 400, "invalid_field", "cursor"},
		{"an unknown route", "GET /v1/handoff", ``, 404, "route_not_found", "openapi"},
		{"a wrong method", "GET /v1/handoffs", ``, 405, "method_not_allowed", "POST"},
	} {
		t.Run(c.name, func(t *testing.T) {
			answer := call(t, c.route, c.body)
			p := testkit.As[contract.Problem](t, c.status, answer)
			if p.Code != c.code || !strings.Contains(p.Detail, c.detail) || answer.Header.Get("Content-Type") != "application/problem+json" {
				t.Errorf("got %s: %s", p.Code, p.Detail)
			}
		})
	}
	if after := state(); after != before {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
}
