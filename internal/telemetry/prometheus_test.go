package telemetry_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// deployed returns the path and the text of a file in deploy/. Reading it also
// tells Go's test cache that the result depends on it.
func deployed(t *testing.T, name string) (path, text string) {
	t.Helper()
	path = filepath.Join(testkit.Root(), "deploy", name)
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(data)
}

func TestEveryAlertPassesItsCases(t *testing.T) {
	_, rules := deployed(t, "prometheus/rules.yaml")
	path, cases := deployed(t, "prometheus/rules_test.yaml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		if !strings.Contains(cases, "alertname: "+alert[1]) {
			t.Errorf("%s has no case", alert[1])
		}
	}
	if out, err := exec.CommandContext(t.Context(), testkit.Program(t, "promtool"), "test", "rules", path).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// traffic makes requests in the default namespace, each in a session of its own.
type traffic struct {
	t        *testing.T
	sidecar  *testkit.Sidecar
	sessions int
}

func (tr *traffic) call(line, body string, args ...any) testkit.Answer {
	tr.t.Helper()
	answer := tr.sidecar.Call(tr.t, line, fmt.Sprintf(body, args...))
	if answer.Status >= http.StatusBadRequest {
		tr.t.Fatalf("%s: %s", line, answer.Body)
	}
	return answer
}

func (tr *traffic) ask(fields string) contract.Decision {
	tr.sessions++
	answer := tr.call("POST /v1/handoffs", `{"task": {"text": "Hello", "skill": "code", "context": {}}, "session": "s%d", %s}`, tr.sessions, fields)
	return testkit.As[contract.Decision](tr.t, http.StatusOK, answer)
}

// work has an agent do a task that the framework would have given to a cheap one.
func (tr *traffic) work(succeeds func(contract.Decision) bool) {
	d := tr.ask(`"candidates": ["cheap", "dear"], "proposed": "cheap"`)
	tr.call("POST /v1/outcomes", `{"decision_id": %q, "success": %v, "cost": %d}`, d.ID, succeeds(d), map[string]int{"cheap": 1, "dear": 10}[d.Chosen()])
}

func (tr *traffic) takeWrongTurn() {
	d := tr.ask(`"from": "triage", "specialists": ["sales", "refunds"], "proposed": "sales", "observed": true`)
	tr.call("POST /v1/outcomes", `{"decision_id": %q, "agent": "refunds", "status": "finished"}`, d.ID)
}

func TestTheDashboardAndTheAlertsFindTheirSeriesInPrometheus(t *testing.T) {
	testkit.Program(t, "prometheus")
	rulesPath, rules := deployed(t, "prometheus/rules.yaml")
	tr := &traffic{t: t, sidecar: testkit.Start(t, testkit.Serve{})}
	prometheus := testkit.StartPrometheus(t, tr.sidecar, rulesPath)

	// A query must find something at some stage.
	missing := map[string]bool{}
	for _, query := range dashboardQueries(t) {
		missing[query] = true
	}
	for _, selector := range regexp.MustCompile(`cadmas_\w+(\{[^}]*\})?`).FindAllString(rules, -1) {
		missing[selector] = true
	}
	until := func(query string, step func()) {
		t.Helper()
		testkit.Eventually(t, query, func() bool {
			step()
			return prometheus.Finds(t, query)
		})
		for query := range missing {
			if prometheus.Finds(t, query) {
				delete(missing, query)
			}
		}
	}
	dearSucceeds := func(d contract.Decision) bool { return d.Chosen() == "dear" }
	until("up == 1", func() {})
	until(`sum(cadmas_outcomes_total{agent="dear"}) > 100`, func() { tr.work(dearSucceeds) })
	until(`rate(cadmas_misdelegations_total{cause="wrong_specialist"}[1m]) > 0`, tr.takeWrongTurn)
	until(`ALERTS{alertname="CadmasAgentGotWorse", agent="dear"}`, func() { tr.work(func(contract.Decision) bool { return false }) })
	tr.call("PUT /v1/namespaces/default", `{"share": 0.5, "budget": {"per_task": 5}}`)
	// The lift is a metric only while its comparison runs, which the guard ends.
	until(`count(cadmas_lift{figure=~"success|cost", bound="estimate"}) == 2`, func() { tr.work(func(contract.Decision) bool { return true }) })
	until(`ALERTS{alertname="CadmasGuardTripped", namespace="default"}`, func() {
		tr.work(func(d contract.Decision) bool { return d.Group == core.Control })
	})
	for query := range missing {
		t.Errorf("nothing was found by %s", query)
	}
}

// dashboardQueries returns them with the variables filled in, as Grafana would send them.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	_, text := deployed(t, "grafana/dashboard.json")
	if err := json.Unmarshal([]byte(text), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	variables := strings.NewReplacer("$namespace", "default", "$__rate_interval", "1m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, variables.Replace(target.Expr))
		}
	}
	return queries
}
