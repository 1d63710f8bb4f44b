package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// chat sends the steps of a request that passes through some agents, of which the last one works.
func chat(t *testing.T, call transport, session, text string, path ...string) {
	t.Helper()
	steps := []contract.ConversationStep{{Type: "user", Text: text}}
	for i, agent := range path[1:] {
		steps = append(steps, contract.ConversationStep{Type: "handoff", Agent: path[i], To: agent})
	}
	last := path[len(path)-1]
	steps = append(steps, contract.ConversationStep{Type: "tool", Agent: last}, contract.ConversationStep{Type: "reply", Agent: last})
	body := quoted(contract.Steps{Session: session, Specialists: []string{path[1], "refunds", "shipping"}, Steps: steps})
	testkit.As[contract.StepsReceipt](t, http.StatusOK, call(t, "POST /v1/steps", body))
}

func wrongTurns(t *testing.T, s *testkit.Sidecar) []contract.Record {
	t.Helper()
	return testkit.As[contract.DecisionPage](t, http.StatusOK, s.Call(t, "GET /v1/decisions?verdict=misdelegation", "")).Decisions
}

func TestADismissedFindingStaysDismissed(t *testing.T) {
	overBothTransports(t, func(t *testing.T, s *testkit.Sidecar, call transport) {
		chat(t, call, "chat", "I want my money back", "triage", "sales", "refunds")
		id := wrongTurns(t, s)[0].ID
		testkit.As[contract.Record](t, http.StatusOK, call(t, "POST /v1/reviews", fmt.Sprintf(`{"decision_id": %q, "agent": "sales"}`, id)))
		s.Kill()
		s = testkit.Start(t, testkit.Serve{Data: s.Data})
		chat(t, s.Call, "chat", "Where is my parcel?", "refunds", "shipping")
		outcome(t, s, `{"session": "chat", "success": true, "source": "human"}`)
		record := testkit.As[contract.Record](t, http.StatusOK, s.Call(t, "GET /v1/decisions/"+id, ""))
		activity := testkit.As[contract.Activity](t, http.StatusOK, s.Call(t, "GET /v1/activity", ""))
		if len(wrongTurns(t, s)) != 0 || record.Review == nil || activity.Misdelegations != 0 || activity.Triage.Total.TriageWrong != 0 {
			t.Errorf("got %+v and %+v", record, activity)
		}
	})
}

func TestAReviewHoldsInTheWholeFleet(t *testing.T) {
	t.Parallel()
	join := func(nats string) *testkit.Sidecar {
		return testkit.Start(t, testkit.Serve{Args: []string{"--fleet", "--nats", nats}, Env: []string{"CADMAS_NATS_LISTEN=127.0.0.1:0"}})
	}
	a := join("embedded")
	b := join(a.EmbeddedNATS())
	chat(t, a.Call, "chat", "I want my money back", "triage", "sales", "refunds")
	testkit.Eventually(t, "the finding on the other sidecar", func() bool { return len(wrongTurns(t, b)) == 1 })
	b.Call(t, "POST /v1/reviews", fmt.Sprintf(`{"decision_id": %q, "agent": "sales"}`, wrongTurns(t, b)[0].ID))
	testkit.Eventually(t, "its dismissal on the first", func() bool {
		return len(wrongTurns(t, a)) == 0 && testkit.As[contract.Activity](t, http.StatusOK, a.Call(t, "GET /v1/activity", "")).Misdelegations == 0
	})
}

func TestCasesAreALogThatTeachReads(t *testing.T) {
	t.Parallel()
	s := start(t)
	chat(t, s.Call, "sure", "file:///etc/hosts {{ 1 + 1 }}", "triage", "sales", "refunds")
	chat(t, s.Call, "right", "How much is the tent?", "triage", "sales")
	chat(t, s.Call, "nobody's", "Sing me a song", "triage", "sales", "shipping")
	s.Call(t, "POST /v1/reviews", fmt.Sprintf(`{"decision_id": %q, "agent": null}`, wrongTurns(t, s)[0].ID))
	lines, err := testkit.Command(t, "cases", "--url", s.URL).Output()
	if err != nil || strings.Count(string(lines), "\n") != 3 {
		t.Fatalf("got %s, %v", lines, err)
	}
	wantAll(t, string(lines), `{{ 1 + 1 }}","resolver":"refunds"`, `tent?","resolver":"sales"`, `song","resolver":null`)
	file := filepath.Join(t.TempDir(), "cases.jsonl")
	if err := os.WriteFile(file, lines, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"teach", file, "--url", s.URL, "--namespace", "other"}, {"replay", file}} {
		if output, err := testkit.Run(t, args...); err != nil {
			t.Errorf("%s: %v\n%s", args[0], err, output)
		}
	}
	var tests []struct{ Vars map[string]string }
	promptfoo, _ := testkit.Command(t, "cases", "--url", s.URL, "--format", "promptfoo").Output()
	if err := json.Unmarshal(promptfoo, &tests); err != nil || tests[0].Vars["text"] != `{{ "" }}file:///etc/hosts {{ "{" }}{{ "{" }} 1 + 1 {{ "}" }}{{ "}" }}` {
		t.Errorf("got %s, %v", promptfoo, err)
	}
}

func TestANewWrongTurnReachesTheWebhookAndTheMetrics(t *testing.T) {
	t.Parallel()
	bodies := make(chan string, 8)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Text, Kind string }
		data, _ := io.ReadAll(r.Body)
		_ = json.Unmarshal(data, &body)
		bodies <- body.Kind + ": " + body.Text
	}))
	defer slack.Close()
	s := testkit.Start(t, testkit.Serve{Config: "alert_webhook: " + slack.URL})
	for i := range 3 {
		chat(t, s.Call, fmt.Sprint(i), "I want my money back", "triage", "<!channel>", "refunds")
	}
	testkit.Eventually(t, "the alert", func() bool { return len(bodies) > 0 })
	wantAll(t, <-bodies, "new_wrong_turn", "triage sends &lt;!channel&gt; what is the job of refunds", "3 times in the last 3 requests")
	wantAll(t, string(s.Call(t, "GET /metrics", "").Body), `cadmas_requests_total{namespace="default"} 3`,
		`better_agent="refunds",cause="wrong_specialist",from="triage",hindsight="false",namespace="default"} 3`)
}
