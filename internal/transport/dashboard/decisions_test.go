package dashboard_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

func TestAStandInsFailureIsNotTheChosenAgents(t *testing.T) {
	r := newRig(t)
	r.teach(20, "good", "code", true, 1)
	r.teach(4, "fair", "code", false, 1)
	r.teach(16, "fair", "code", true, 1)
	r.teach(20, "bad", "code", false, 1)
	d := do(r, r.Handoff, contract.Handoff{Task: taskOf("code"), Candidates: []string{"good", "fair", "bad"}, Proposed: "good", Explore: new(false)})
	do(r, r.Outcome, contract.Outcome{DecisionID: d.ID, Status: contract.Unavailable})
	do(r, r.Outcome, contract.Outcome{ID: "by-the-stand-in", DecisionID: d.ID, Agent: "bad", Score: new(0.4996)})

	p := open(t, r.URL+"/#/decisions?agent=good&verdict=misdelegation")
	p.see("main", "No decision matches")
	p.set(`[name="verdict"]`, "outage")
	p.see("#decisions", "Outage", "Chosen but down, and bad stood in")
	p.click("#decisions tbody tr")
	p.see("h1", "good was chosen but down, and bad stood in")
	p.see("#outcomes", "by-the-stand-in", "0.4996")
}

func TestPagesAndFiltersSurviveBack(t *testing.T) {
	r := newRig(t)
	for i := range 50 {
		r.rate(r.give("coder", fmt.Sprintf("Task %02d", i)), true)
	}
	p := open(t, r.URL+"/#/decisions")
	p.see("#decisions", "Task 49")
	p.click(".pager a")
	p.see("#decisions", "Task 24", "Task 00")
	p.until("scrollY === 0")
	p.see(".pager", "Newer")
	p.lacks(".pager", "Older")

	p.click("#decisions tbody tr:last-child")
	p.see("#task", "Task 00")
	p.back()
	p.until("scrollY > 0")
	p.see("#decisions", "Task 24")

	p.typeIn(`[name="agent"]`, "coder "+kb.Enter)
	p.see("#decisions", "Task 49")
	p.typeIn(`[name="agent"]`, kb.End+"s"+kb.Enter)
	p.see("main", "No decision matches")
	p.back()
	p.see("#decisions", "Task 49")
	p.until(`document.querySelector('[name="agent"]').value === "coder"`)
}

func TestOutcomesWithoutADecisionAndRetractedOnesCanBeReviewed(t *testing.T) {
	r := newRig(t)
	if _, err := r.PutAgent(t.Context(), "", "good", contract.Agent{Skills: []string{"code"}}); err != nil {
		t.Fatal(err)
	}
	r.teach(20, "good", "code", true, 1)
	r.teach(20, "poor", "code", false, 1)
	counted := do(r, r.Activity, contract.ActivityQuery{}).Misdelegations
	r.rate(r.give("good", "Stands"), true)
	do(r, r.Retract, contract.Retraction{IDs: []string{r.rate(r.give("good", "Taken back"), true).ID}})

	p := open(t, r.URL)
	p.click("#misdelegations a")
	p.see("#alone", "poor", "Misdelegation", "Better: good")
	p.rows("#alone", counted)
	p.lacks("main", "No decision matches")
	p.set(`[name="verdict"]`, "retracted")
	p.see("#decisions", "Taken back", "Retracted")
	p.lacks("#decisions", "Stands")
}

func TestAResultShowsWhatBecameOfItAtItsJudge(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch prompt, _ := io.ReadAll(r.Body); {
		case strings.Contains(string(prompt), "slow-answer"):
			<-t.Context().Done()
		case strings.Contains(string(prompt), "broken-answer"):
			http.Error(w, "the key was revoked", http.StatusUnauthorized)
		default:
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"choices": [{"finish_reason": "stop", "message": {"content": %q}}]}`, `{"reason": "It <b>never</b> stops.", "verdict": "fail"}`)
		}
	}))
	t.Cleanup(model.Close)
	s := testkit.Start(t, testkit.Serve{Config: "judges: {review: {plugin: llm, config: {model: m, rubric: It works., url: '" + model.URL + "'}}}"})
	p := open(t, s.URL)
	for answer, want := range map[string][]string{
		"slow-answer":   {"Waiting for the judge"},
		"broken-answer": {"The judge failed", "401"},
		"wrong-answer":  {"Graded by the judge", "It <b>never</b> stops."},
	} {
		d := send[contract.Decision](t, s, "POST /v1/handoffs", contract.Handoff{Task: hardCode(), Candidates: []string{"coder"}})
		s.Call(t, "POST /v1/outcomes", fmt.Sprintf(`{"decision_id": %q, "result": {"text": %q}, "wait": %v}`, d.ID, answer, answer != "slow-answer"))
		p.visit("decision?id=" + d.ID)
		p.see("#outcomes", want...)
		p.lacks("main", "No outcome has been reported")
	}
}

func TestATriedTaskGetsTheAnswerOfRealTraffic(t *testing.T) {
	r := newRig(t)
	r.teach(40, "dear", "code", true, 1)
	r.teach(20, "cheap", "code", true, 0.01)
	r.teach(80, "never-offered", "code", true, 0.001)
	d := do(r, r.Handoff, contract.Handoff{Task: taskOf("code"), Candidates: []string{"dear", "cheap"}, SuccessValue: new(2.0)})
	if d.Chosen() != "cheap" {
		t.Fatalf("real traffic goes to %q", d.Chosen())
	}
	p := open(t, r.URL+"/#/try")
	p.typeIn(`[name="text"]`, "Another task")
	p.click("main button")
	p.see("#result", "Cadmas would pick cheap")
	p.lacks("#result", "never-offered")
	p.click("#candidates a")
	p.see("#posterior")
	p.back()
	p.until(`document.querySelector('[name="text"]')?.value === "Another task"`)
}

func TestTheTracesLinkLeadsIntoJaeger(t *testing.T) {
	jaeger := testkit.StartJaeger(t)
	s := testkit.Start(t, testkit.Serve{
		Config: "dashboard: {jaeger_url: " + jaeger.Query + "}",
		Env:    []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.HTTP, "OTEL_BSP_SCHEDULE_DELAY=50"},
	})
	d := send[contract.Decision](t, s, "POST /v1/handoffs", contract.Handoff{Task: hardCode(), Candidates: []string{"coder"}})
	p := open(t, s.URL+"/#/decision?id="+d.ID)
	p.see("#trace")
	there := open(t, evaluate[string](p, `() => document.querySelector("#trace").href`))
	// Jaeger's page at /trace/ID shows what its API has at /api/traces/ID.
	testkit.Eventually(t, "Jaeger to have the decision at that address", func() bool {
		return strings.Contains(evaluate[string](there, `async () => (await fetch(location.pathname.replace("/trace/", "/api/traces/"))).text()`), d.ID)
	})
}
