package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// wrongTurn sends a refund to sales and back, with each request through the next
// transport, and returns the first decision and the last.
func wrongTurn(t *testing.T, calls ...transport) (first, last contract.Decision) {
	t.Helper()
	sent := 0
	send := func(route, body string) testkit.Answer {
		sent++
		return calls[sent%len(calls)](t, route, body, caller(7, true))
	}
	for i, hop := range [][3]string{{"triage", "sales", "passed"}, {"sales", "triage", "passed"}, {"triage", "refunds", "finished"}} {
		last = testkit.As[contract.Decision](t, http.StatusOK, send("POST /v1/handoffs", fmt.Sprintf(
			`{"task": {"text": "I want my money back"}, "session": "chat", "observed": true, "from": %q, "proposed": %q, "previous": %q, "worked": false, "specialists": ["sales", "refunds"]}`,
			hop[0], hop[1], last.ID)))
		if i == 0 {
			first = last
		}
		if answer := send("POST /v1/outcomes", fmt.Sprintf(`{"decision_id": %q, "status": %q, "cost": 2}`, last.ID, hop[2])); answer.Status >= 300 {
			t.Fatalf("got %s", answer.Body)
		}
	}
	return first, last
}

func wantWrongTurn(t *testing.T, s *testkit.Sidecar, first contract.Decision) {
	t.Helper()
	var found []contract.Record
	testkit.Eventually(t, "the wrong turn", func() bool {
		found = testkit.As[contract.DecisionPage](t, http.StatusOK, s.Call(t, "GET /v1/decisions?cause=wrong_specialist&trace_id="+first.TraceID, "")).Decisions
		return len(found) > 0
	})
	routes := testkit.As[contract.Routes](t, http.StatusOK, s.Call(t, "GET /v1/routes", ""))
	if len(found) != 1 || found[0].ID != first.ID || found[0].Outcomes[0].BetterAgent != "refunds" || len(routes.WrongTurns) != 1 {
		t.Errorf("got %+v and %+v", found, routes)
	}
}

func TestAConversationWorksOverBothTransports(t *testing.T) {
	overBothTransports(t, func(t *testing.T, s *testkit.Sidecar, call transport) {
		s.Call(t, "PUT /v1/namespaces/default", `{"share": 0.5, "budget": {"per_task": 3}}`)
		first, _ := wrongTurn(t, call)
		wantWrongTurn(t, s, first)
		r := testkit.As[contract.Receipt](t, http.StatusOK, call(t, "POST /v1/outcomes", `{"trace_id": "`+first.TraceID+`", "success": false, "source": "human"}`))
		lift := testkit.As[contract.Lift](t, http.StatusOK, s.Call(t, "GET /v1/lift?success_value=2.5", ""))
		if len(r.Credits) != 1 || r.Credits[0].Agent != "refunds" || lift.Routed.Scored+lift.Control.Scored != 1 {
			t.Errorf("got %+v and %+v", r, lift)
		}
		if a := testkit.As[contract.Activity](t, http.StatusOK, s.Call(t, "GET /v1/activity", "")); a.Triage.Total.TriageWrong != 1 {
			t.Errorf("got %+v", a.Triage)
		}
	})
}

func TestAConversationCanMoveBetweenTheSidecarsOfAFleet(t *testing.T) {
	t.Parallel()
	join := func(nats string) *testkit.Sidecar {
		return testkit.Start(t, testkit.Serve{Args: []string{"--fleet", "--nats", nats}, Env: []string{"CADMAS_NATS_LISTEN=127.0.0.1:0"}})
	}
	a := join("embedded")
	b := join(a.EmbeddedNATS())
	c := join(a.EmbeddedNATS())
	a.Call(t, "PUT /v1/namespaces/default", `{"share": 0.5}`)
	for _, s := range []*testkit.Sidecar{b, c} {
		testkit.Eventually(t, "the share", func() bool {
			return *testkit.As[contract.Namespace](t, http.StatusOK, s.Call(t, "GET /v1/namespaces/default", "")).Share == 0.5
		})
	}
	first, last := wrongTurn(t, a.Call, b.Call, c.Call)
	for _, s := range []*testkit.Sidecar{a, b, c} {
		wantWrongTurn(t, s, first)
	}
	outcome(t, a, `{"decision_id": %q, "success": true, "source": "judge"}`, last.ID)
	outcome(t, b, `{"session": "chat", "success": false, "source": "human"}`)
	for _, s := range []*testkit.Sidecar{a, b, c} {
		testkit.Eventually(t, "the human's verdict, alone", func() bool {
			got := beliefs(t, s, "")
			lift := testkit.As[contract.Lift](t, http.StatusOK, s.Call(t, "GET /v1/lift", ""))
			group := map[bool]contract.Group{true: lift.Routed, false: lift.Control}[last.Group == "routed"]
			return len(got) == 1 && got[0].Observations == 1 && got[0].Mean < 0.5 && group.Scored == 1 && *group.Success == 0
		})
	}
}

func TestAJobOutlastsARestart(t *testing.T) {
	t.Parallel()
	const body = `{"task": {"text": "I want my money back"}, "session": "chat", "candidates": ["a", "b"], "resume": true}`
	s := start(t)
	first := handoff(t, s, body)
	outcome(t, s, `{"decision_id": %q, "cost": 2}`, first.ID)
	stop(t, s)
	s = testkit.Start(t, testkit.Serve{Data: s.Data})
	again := handoff(t, s, body)
	outcome(t, s, `{"session": "chat", "success": true}`)
	record := testkit.As[contract.Record](t, http.StatusOK, s.Call(t, "GET /v1/decisions/"+first.ID, ""))
	if again.ID != first.ID || !again.Resumed || *record.Outcomes[0].Cost != 2 {
		t.Errorf("got %+v and %+v", again, record)
	}
}

func TestOneSearchInJaegerFindsAWrongTurnInItsConversation(t *testing.T) {
	t.Parallel()
	jaeger := testkit.StartJaeger(t)
	s := testkit.Start(t, testkit.Serve{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.HTTP}})
	wrongTurn(t, s.Call)
	stop(t, s)
	traces := jaeger.Search(t, map[string]string{"cadmas.cause": "wrong_specialist"})
	if len(traces) != 1 || len(traces[0].Spans) < 7 {
		t.Fatalf("want three handoffs, their work and the wrong turn in one trace; got %+v", traces)
	}
	tags := traces[0].Span("cadmas.wrong_turn sales").Tags
	for key, want := range map[string]string{
		"cadmas.misdelegation": "true", "cadmas.from": "triage", "cadmas.agent": "sales", "cadmas.better_agent": "refunds",
		"cadmas.resolver": "refunds", "cadmas.wasted.cost": "4", "gen_ai.conversation.id": "chat",
	} {
		if got := tags.Get(key); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}
