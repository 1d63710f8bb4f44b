package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

const callerSpan = "00f067aa0ba902b7"

// caller returns the header of a framework's span in the nth trace.
func caller(n int, sampled bool) string {
	return fmt.Sprintf("traceparent: 00-a%031x-%s-%s", n, callerSpan, map[bool]string{true: "01", false: "00"}[sampled])
}

func traceIDs(traces []testkit.Trace) (ids []string) {
	for _, trace := range traces {
		ids = append(ids, trace.TraceID)
	}
	return slices.Sorted(slices.Values(ids))
}

func stop(t *testing.T, s *testkit.Sidecar) {
	t.Helper()
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
}

func TestOneSearchInJaegerFindsTheMisdelegations(t *testing.T) {
	t.Parallel()
	jaeger := testkit.StartJaeger(t)
	s := testkit.Start(t, testkit.Serve{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.GRPC, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}})
	for range 5 {
		teach(t, s, "good", 9, 1)
		teach(t, s, "poor", 2, 8)
	}
	s.Call(t, "PUT /v1/namespaces/default", `{"mode": "shadow"}`)

	cases := []struct {
		agent, result    string
		sampled, planted bool
	}{
		{"poor", `"success": false`, true, true},
		{"poor", `"success": false`, false, true},
		{"good", `"status": "declined"`, true, true},
		{"good", `"success": true`, true, false},
		{"good", `"success": false`, true, false},
		{"poor", `"success": true`, true, false},
		{"poor", `"status": "unavailable"`, true, false},
		{"good", `"success": true`, false, false},
	}
	var decisions []contract.Decision
	for n, c := range cases {
		body := `{"task": {"text": "Fix the secret bug in client.py", "context": {}}, "candidates": ["good", "poor"], "proposed": "` + c.agent + `"}`
		decisions = append(decisions, handoff(t, s, body, caller(n, c.sampled)))
	}

	// The outcomes come after a restart, and leave over the other protocol.
	stop(t, s)
	s = testkit.Start(t, testkit.Serve{Data: s.Data, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.HTTP}})
	var planted []string
	for n, c := range cases {
		if outcome(t, s, `{"decision_id": %q, %s}`, decisions[n].ID, c.result); c.planted {
			planted = append(planted, decisions[n].TraceID)
		}
	}
	stop(t, s)

	if got := traceIDs(jaeger.Search(t, map[string]string{"cadmas.misdelegation": "true"})); !slices.Equal(got, planted) {
		t.Errorf("found %v, want %v", got, planted)
	}
	if got := jaeger.Search(t, map[string]string{"cadmas.decision.id": decisions[7].ID}); len(got) != 0 {
		t.Errorf("a good decision in an unsampled trace was exported: %+v", got)
	}
	found := jaeger.Search(t, map[string]string{
		"cadmas.misdelegation": "true", "cadmas.agent": "poor", "cadmas.better_agent": "good", "cadmas.skill": "code",
		"cadmas.cause": "framework_choice", "cadmas.decision.id": decisions[0].ID,
	})
	if len(found) != 1 {
		t.Fatalf("a search by every tag found %+v", found)
	}
	checkStory(t, found[0])
}

func checkStory(t *testing.T, trace testkit.Trace) {
	decided, learned := trace.Span("cadmas.handoff poor"), trace.Span("cadmas.outcome poor")
	for name, parent := range map[string]string{"cadmas.handoff poor": callerSpan, "cadmas.tag": decided.SpanID, "cadmas.outcome poor": decided.SpanID} {
		if got := trace.Span(name).References; len(got) != 1 || got[0].SpanID != parent {
			t.Errorf("%s follows %+v, want %s", name, got, parent)
		}
	}
	wantAll(t, decided.Tags.Get("cadmas.candidates"), `["good: mean=0.8`, " stddev=0.0", " score=0.9", `observations=50","poor: mean=0.2`)
	if learned.Tags.Get("cadmas.belief.before.observations") != "50" || learned.Tags.Get("cadmas.belief.after.observations") != "51" {
		t.Errorf("the outcome has %+v", learned.Tags)
	}
	if strings.Contains(fmt.Sprint(trace), "secret") {
		t.Error("the task's text is in the trace")
	}
}

func TestHindsightAddsALateSpanToTheOldTrace(t *testing.T) {
	t.Parallel()
	jaeger := testkit.StartJaeger(t)
	s := testkit.Start(t, testkit.Serve{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.HTTP, "CADMAS_TRACE_TEXT=true"}})
	for range 5 {
		teach(t, s, "steady", 7, 3)
		teach(t, s, "favourite", 19, 1)
	}
	var failed []contract.Decision
	for range 15 {
		d := handoff(t, s, `{"task": {"text": "shown", "skill": "code", "context": {}}, "candidates": ["favourite", "steady"], "explore": false}`)
		if outcome(t, s, `{"decision_id": %q, "success": %v}`, d.ID, d.Chosen() == "steady"); d.Chosen() == "favourite" {
			failed = append(failed, d)
		}
	}
	stop(t, s)
	found := jaeger.Search(t, map[string]string{"cadmas.misdelegation": "true", "cadmas.decision.id": failed[1].ID})
	if len(found) != 1 || found[0].Span("cadmas.outcome favourite").Tags.Get("cadmas.verdict") != "failure" {
		t.Fatalf("found %+v", found)
	}
	if late := found[0].Span("cadmas.hindsight favourite").Tags; late.Get("cadmas.better_agent") != "steady" || late.Get("cadmas.task.text") != "shown" {
		t.Errorf("the late span has %+v", late)
	}
}

func TestACollectorThatNeverAnswersHoldsUpNothing(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	s := testkit.Start(t, testkit.Serve{Env: []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + silent.Addr().String(), "OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000",
		"OTEL_BSP_MAX_QUEUE_SIZE=8", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=2",
	}})
	for range 100 {
		if d := handoff(t, s, `{`+codeTask+`, "candidates": ["a"]}`); d.TraceID == "" {
			t.Fatalf("got %+v", d)
		}
	}
	stop(t, s)
	wantAll(t, s.Log(), "the last spans were not exported")
}

func TestMetricsCountWhatHappened(t *testing.T) {
	t.Parallel()
	s := start(t)
	const body = `{` + codeTask + `, "candidates": ["a"]}`
	outcome(t, s, `{"decision_id": %q, "status": "declined"}`, handoff(t, s, body).ID)
	handoff(t, s, body)
	s.Call(t, "POST /v1/handoffs", `{}`)
	wantAll(t, string(s.Call(t, "GET /metrics", "").Body),
		`cadmas_decisions_total{agent="a",namespace="default",reason="only_candidate"} 2`,
		`cadmas_outcomes_total{agent="a",namespace="default",verdict="misdelegation"} 1`,
		`cadmas_misdelegations_total{agent="a",better_agent="",cause="handed_back",from="",hindsight="false",namespace="default"} 1`,
		`cadmas_duration_seconds_count{operation="handoff"} 2`,
		`cadmas_problems_total{code="invalid_field"} 1`,
		`cadmas_healthy{part="tagger"} 1`,
		"cadmas_open_decisions 1\n", "cadmas_cells 1\n",
	)

	for n := range 300 {
		handoff(t, s, fmt.Sprintf(`{%s, "candidates": ["agent-%d"]}`, codeTask, n))
	}
	metrics := string(s.Call(t, "GET /metrics", "").Body)
	if series := strings.Count(metrics, "\ncadmas_decisions_total{"); series != 201 {
		t.Errorf("301 agents gave %d series", series)
	}
}
