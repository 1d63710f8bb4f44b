package dashboard_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"gonum.org/v1/gonum/stat/distuv"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"

func send[Answer any](t *testing.T, s *testkit.Sidecar, line string, body any, headers ...string) Answer {
	t.Helper()
	data, err := json.Marshal(body)
	if err != nil {
		t.Fatal(err)
	}
	return testkit.As[Answer](t, http.StatusOK, s.Call(t, line, string(data), headers...))
}

// plant teaches the sidecar that good beats poor at the task. Then, in shadow
// mode, the framework gives the task to poor once and to good twice.
func plant(t *testing.T, s *testkit.Sidecar, task *contract.Task, good, poor, session string) (misdelegated contract.Decision) {
	t.Helper()
	for range 12 {
		send[contract.Receipt](t, s, "POST /v1/outcomes", contract.Outcome{Agent: good, Task: task, Success: new(true), Cost: new(0.03)})
		send[contract.Receipt](t, s, "POST /v1/outcomes", contract.Outcome{Agent: poor, Task: task, Success: new(false), Cost: new(0.01)})
	}
	send[contract.Namespace](t, s, "PUT /v1/namespaces/default", contract.Namespace{Mode: contract.Shadow})
	for _, agent := range []string{good, poor, good} {
		d := send[contract.Decision](t, s, "POST /v1/handoffs",
			contract.Handoff{Task: task, Candidates: []string{good, poor}, Proposed: agent, Session: session},
			"traceparent: 00-"+traceID+"-00f067aa0ba902b7-01")
		send[contract.Receipt](t, s, "POST /v1/outcomes", contract.Outcome{DecisionID: d.ID, Success: new(agent == good)})
		if agent == poor {
			misdelegated = d
		}
	}
	return misdelegated
}

func hardCode() *contract.Task {
	return &contract.Task{Text: "Fix the deadlock in scheduler.go", Skill: "code", Context: contract.Labels{"difficulty": "hard"}}
}

func TestAnOperatorWalksFromTheOverviewToAMisdelegation(t *testing.T) {
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer collector.Close()
	s := testkit.Start(t, testkit.Serve{
		Config: "dashboard: {jaeger_url: " + collector.URL + "/jaeger/}",
		Env:    []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + collector.URL},
	})
	d := plant(t, s, hardCode(), "deep-reasoner", "fast-editor", "chat-17")
	record := testkit.As[contract.Record](t, http.StatusOK, s.Call(t, "GET /v1/decisions/"+d.ID, ""))
	if len(record.Explanation) == 0 {
		t.Fatal("the decision has no explanation to look for")
	}

	p := open(t, s.URL)
	p.see("#success .figure", "51.9%") // 14 of 27
	p.see("#cost .figure", "0.02")
	p.see("#misdelegations .figure", "1found")
	p.see("#shadow", "33%", "fast-editor", "deep-reasoner")
	p.see("#matrix tr:has(.best)", "deep-reasoner")

	p.click("#misdelegations a")
	p.see("#decisions", "Misdelegation", "Better: deep-reasoner")
	if rows := p.count("#decisions tbody tr"); rows != 1 {
		t.Errorf("the list has %d decisions, want the one misdelegation", rows)
	}
	p.click("#decisions tbody tr")
	p.see("#finding", "deep-reasoner should have had this task", "the framework's own choice")
	p.see("#explanation li", record.Explanation...)
	if link := evaluate[string](p, `() => document.querySelector("#trace").href`); link != collector.URL+"/jaeger/trace/"+traceID {
		t.Errorf("the trace's link is %s", link)
	}
	p.click("#finding a")
	p.see("#posterior", "fast-editor", "deep-reasoner")
	p.see("#history .figure strong", "13")

	p.click(`header a[href="#/decisions"]`)
	p.typeIn(`[name="agent"]`, "deep-reasoner"+kb.Enter)
	p.rows("#decisions", 2)
	p.typeIn(`[name="session"]`, "chat-18"+kb.Enter)
	p.see("main", "No decision matches")

	outside := evaluate[[]string](p, `() => performance.getEntriesByType("resource").map((r) => r.name).filter((n) => !n.startsWith(origin))`)
	if len(outside) > 0 {
		t.Errorf("the page asked for %q", outside)
	}
}

func TestMarkupStaysTextInEveryView(t *testing.T) {
	const (
		good  = `<img src=x onerror="document.title='ran'">`
		poor  = `</a><script>alert(1)</script> 客服/#?&%`
		text  = `<b>bold</b> &amp; <svg onload=alert(1)>`
		label = `<i>a,b=c</i>`
	)
	s := testkit.Start(t, testkit.Serve{})
	task := &contract.Task{Text: text, Skill: "<u>code</u>", Context: contract.Labels{"<s>": label}}
	plant(t, s, task, good, poor, text)
	team := send[contract.Team](t, s, "POST /v1/teams", contract.TeamRequest{Task: task, Backbone: good})
	p := open(t, s.URL)
	shows := func(selector string, texts ...string) {
		t.Helper()
		p.see(selector, texts...)
		if p.count("main :is(img, script, b, i, u, s, [onload], [onerror])") > 0 {
			t.Errorf("text became an element beside %s", selector)
		}
	}
	shows("#matrix", good, poor, label, task.Skill)
	p.click("#matrix .tile.poor")
	shows("#posterior", good, poor)
	shows("#history .figure strong", "13")
	p.click(`main a[href*="verdict=misdelegation"]`)
	shows("#decisions", text, good, poor)
	p.click("#decisions tbody tr")
	shows("#explanation", good, poor)
	shows("#task", text)

	p.click(`header a[href="#/teams"]`)
	shows("#teams", text, good)
	p.click("#teams tbody tr")
	shows("#plan", team.Roles[0].Name)
	if roles, arrows := p.count("#plan .role"), p.count("#plan .arrow"); roles != len(team.Roles) || arrows != len(team.Edges) {
		t.Errorf("the graph has %d roles and %d arrows for %+v", roles, arrows, team)
	}

	p.click(`header a[href="#/try"]`)
	p.typeIn(`[name="text"]`, text+kb.Tab+kb.Enter)
	shows("#candidates", good, poor)
	p.do(chromedp.Navigate(s.URL + "/#/decision?id=" + url.QueryEscape("<b>")))
	shows(".notice", `no decision "<b>"`)
}

func TestThePageAsksForTheTokenAndThenFollowsTheSidecar(t *testing.T) {
	const bearer = "Authorization: Bearer s3cret"
	s := testkit.Start(t, testkit.Serve{Env: []string{"CADMAS_TOKEN=s3cret"}})
	for _, path := range []string{"activity", "matrix", "cell?agent=a&skill=code", "dashboard"} {
		if answer := s.Call(t, "GET /v1/"+path, ""); answer.Status != http.StatusUnauthorized {
			t.Errorf("/v1/%s answers %d without the token", path, answer.Status)
		}
	}
	p := open(t, s.URL)
	p.typeIn("#token", "wrong"+kb.Enter)
	p.see("main", "refused that token")
	p.typeIn("#token", " s3cret "+kb.Enter)
	p.see("main", "Nothing has been routed yet", "sidecar demo", "$CADMAS_TOKEN")

	d := send[contract.Decision](t, s, "POST /v1/handoffs", contract.Handoff{Task: hardCode(), Candidates: []string{"coder"}}, bearer)
	p.see("main", "no outcomes yet", d.ID)
	send[contract.Receipt](t, s, "POST /v1/outcomes", contract.Outcome{DecisionID: d.ID, Success: new(true)}, bearer)
	p.see("#matrix", "coder")

	p.click(`header a[href="#/try"]`)
	p.typeIn(`[name="text"]`, "Fix the flaky retry test in client.py")
	p.click("main button")
	p.see("#result", "Cadmas would pick coder")
	if list := testkit.As[contract.DecisionPage](t, http.StatusOK, s.Call(t, "GET /v1/decisions", "", bearer)); len(list.Decisions) != 1 {
		t.Errorf("after a try there are %d decisions, want the one from before", len(list.Decisions))
	}

	p.click(`[data-action="signOut"]`)
	p.see("#token")
	if shown := evaluate[string](p, `() => document.body.textContent`); strings.Contains(shown, "coder") {
		t.Errorf("after signing out the page shows %q", shown)
	}
	p.typeIn("#token", "s3cret"+kb.Enter)
	p.click(`header nav a[href="#/overview"]`)
	p.see("#matrix", "coder")
	s.Kill()
	p.see("#alerts", "does not answer")
	p.see("#matrix", "coder")
}

func TestTheKeyboardReachesACellAndKeepsItsPlaceThroughARefresh(t *testing.T) {
	s := testkit.Start(t, testkit.Serve{})
	plant(t, s, hardCode(), "deep-reasoner", "fast-editor", "")
	p := open(t, s.URL)
	p.see("#matrix .tile")
	focus := func() string {
		return evaluate[string](p, `() => document.activeElement.getAttribute("aria-label") ?? ""`)
	}
	testkit.Eventually(t, "Tab to reach the matrix", func() bool {
		p.do(chromedp.KeyEvent(kb.Tab))
		return strings.HasPrefix(focus(), "deep-reasoner at code (hard)")
	})
	p.do(chromedp.KeyEvent(kb.ArrowDown))
	// A new first row moves the others down.
	send[contract.Receipt](t, s, "POST /v1/outcomes", contract.Outcome{Agent: "analyst", Task: hardCode(), Success: new(true)})
	p.see("#matrix", "analyst")
	p.do(chromedp.KeyEvent(kb.Enter))
	p.see("h1", "fast-editor")
}

func TestACrowdedMatrixKeepsTheBestAgentAndCanShowAll(t *testing.T) {
	s := testkit.Start(t, testkit.Serve{})
	for i := range 60 {
		send[contract.Receipt](t, s, "POST /v1/outcomes", contract.Outcome{Agent: fmt.Sprint("busy-", i/2), Task: hardCode(), Success: new(false)})
	}
	send[contract.Receipt](t, s, "POST /v1/outcomes", contract.Outcome{Agent: "quiet", Task: hardCode(), Success: new(true)})
	p := open(t, s.URL)
	p.see("#matrix", "of 31 agents")
	p.see("#matrix tbody tr:first-child", "quiet")
	if rows := p.count("#matrix tbody tr"); rows != 24 {
		t.Errorf("the matrix has %d rows, want 24", rows)
	}
	p.click(`#matrix a[href*="rows=all"]`)
	p.rows("#matrix", 31)
}

func TestThePagesRangesAgreeWithGonum(t *testing.T) {
	p := open(t, testkit.Start(t, testkit.Serve{}).URL)
	for _, b := range []distuv.Beta{
		{Alpha: 1, Beta: 1}, {Alpha: 9, Beta: 3}, {Alpha: 0.02, Beta: 1.98}, {Alpha: 0.5, Beta: 0.5},
		{Alpha: 40.5, Beta: 0.5}, {Alpha: 1, Beta: 300}, {Alpha: 700_000, Beta: 300_000},
	} {
		got := evaluate[[2]float64](p, `async (alpha, beta) => (await import("./assets/beta.js")).interval({alpha, beta})`, b.Alpha, b.Beta)
		if low, high := b.Quantile(0.05), b.Quantile(0.95); math.Abs(got[0]-low) > 0.005 || math.Abs(got[1]-high) > 0.005 {
			t.Errorf("Beta(%v, %v) has the range %v, want %v to %v", b.Alpha, b.Beta, got, low, high)
		}
	}
}
