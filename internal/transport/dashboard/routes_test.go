package dashboard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// chat is watched as it goes from agent to agent. Only the last one works.
func (r *rig) chat(session, text, version string, path ...string) {
	r.t.Helper()
	steps := []contract.ConversationStep{{Type: "user", Text: text}}
	for i, agent := range path[1:] {
		steps = append(steps, contract.ConversationStep{Type: "handoff", Agent: path[i], To: agent, Version: version, Cost: new(0.25), LatencyMS: new(1000.0)})
	}
	last := path[len(path)-1]
	if last != "triage" {
		steps = append(steps, contract.ConversationStep{Type: "tool", Agent: last, Name: "look_up"})
	}
	steps = append(steps, contract.ConversationStep{Type: "reply", Agent: last})
	do(r, r.Steps, contract.Steps{Session: session, Specialists: []string{"sales", "refunds"}, Steps: steps})
}

var bounce = []string{"triage", "sales", "triage", "refunds"}

func (r *rig) describe(agent, description string) {
	r.t.Helper()
	if _, err := r.PutAgent(r.t.Context(), "", agent, contract.Agent{Description: description}); err != nil {
		r.t.Fatal(err)
	}
}

func TestAWrongTurnIsFollowedFromThePictureToItsConversation(t *testing.T) {
	const text = "I want my <b>money</b> back"
	r := newRig(t)
	r.chat("right", "How much is the tent?", "", "triage", "sales")
	r.chat("<i>wrong</i>", text, "", bounce...)
	do(r, r.Outcome, contract.Outcome{Session: "right", Success: new(true)})

	p := open(t, r.URL) // one score makes no trend, so the overview is the routes
	p.see("#wrong-turns", "1wrong turn in 2 requests")
	p.lacks("main", "100%")
	p.see("#detours", "triage → sales", "should have gone to refunds", text)
	p.click("#detours .examples a")
	p.see("h1", "<i>wrong</i>")
	p.see("#timeline li:nth-child(1)", text, "triage → sales", "Wrong turn", "should have gone to refunds", "wasted 2 s and $0.5")
	p.see("#timeline li:nth-child(2)", "Passed on")
	p.see("#steps", text, "refunds uses look_up")
	p.lacks("main", "Open the trace")
	p.click("#timeline .hop")
	p.see("#finding", "refunds should have had this task")
}

func TestAWrongTurnIsReviewedExplainedAndMended(t *testing.T) {
	r := newRig(t)
	r.describe("sales", "Prices and stock")
	r.describe("refunds", "Broken goods")
	for i, thing := range []string{"tent", "lamp", "kettle", "jacket", "keyboard", "stove"} {
		r.chat(fmt.Sprint("sale-", i), fmt.Sprint("What is the price of item ", i), "before", "triage", "sales")
		r.chat(fmt.Sprint("refund-", i), "I want my money back, "+thing, "before", bounce...)
	}
	r.chat("odd", "Do you buy used tents?", "before", bounce...)
	r.chat("lost", "Can you repair it?", "before", "triage", "sales", "triage")

	p := open(t, r.URL+"/#/routes")
	p.see("#wrong-turns", "7wrong turns in 14 requests", "1more are possible")
	p.click("#wrong-turns .button")
	p.see("#item", "Possible wrong turn", "Can you repair it?")
	p.see("#steps [aria-current]", "triage hands over to sales")
	press := func(key string, then ...string) {
		p.until(`!document.querySelector("main").inert`)
		p.do(chromedp.KeyEvent(key))
		p.see("main", then...)
	}
	press("n", "1 of 7 findings", "used tents")
	press("w", "1 of 6 findings")
	press("u", "1 of 7 findings", "used tents")
	press("r", "5 requests like it")
	press("a", "Ruling on these too")
	press("w", "No finding waits")

	p.until(`!document.querySelector("main").inert`)
	p.click(`header a[href="#/routes"]`)
	p.see("#wrong-turns", "7wrong turns", "0more are possible", "6 of 7sure findings were right")
	p.click(`#wrong-turns a[href*="confusion"]`)
	p.see("#groups", "Can you repair it?")
	p.back()
	p.click(`#detours a[href*="better_agent=refunds"]`)
	p.see("#descriptions", "Prices and stock", "Broken goods")
	p.see("#groups mark", "money back")
	p.lacks("#groups", "used tents")

	r.describe("refunds", "Broken goods, and giving money back")
	for i := range 20 {
		r.chat(fmt.Sprint("later-", i), fmt.Sprint("I want my money back for order ", i), "after", "triage", "refunds")
	}
	p.see("#descriptions", "giving money back")
	p.see("#versions tbody tr:first-child", "before", "50%", "likely")
	p.see("#versions tbody tr:last-child", "after", "20", "0%")
}

func TestALargeTeamKeepsEveryAgentAndItsLinksKeepTheSender(t *testing.T) {
	r := newRig(t)
	for i := range 15 {
		for next := range 3 {
			r.chat(fmt.Sprint(i, "-", next), "Help me", "", fmt.Sprint("agent-", i), fmt.Sprint("agent-", (i+next+1)%15))
		}
	}
	for i, sender := range []string{"triage", "triage", "reception"} {
		r.chat(fmt.Sprint("wrong-", i), "I want my money back", "", sender, "sales", sender, "refunds")
	}
	p := open(t, r.URL+"/#/routes")
	p.see("#flow section:first-child h3", "triage", "sent 4", "2 wrong turns")
	if senders, routes := p.count("#flow h3"), p.count("#flow .flow li"); senders != 18 || routes != 51 {
		t.Errorf("the picture has %d senders and %d routes, want 18 and 51", senders, routes)
	}
	p.onAPhone()
	p.fits("#flow li")
	p.click("#flow li a.fell")
	p.rows("#decisions", 2)
}

func TestLearnedTriageShowsItsWordsAndItsPeriod(t *testing.T) {
	r := newRig(t)
	for i := range 30 {
		r.chat(fmt.Sprint("sale-", i), fmt.Sprint("How much is tent ", i), "", "triage", "sales")
		r.chat(fmt.Sprint("refund-", i), fmt.Sprint("Reimburse order ", i), "", bounce...)
	}
	r.wait(3 * time.Hour)
	r.chat("two levels", "Reimburse the lamp", "", "triage", "after-sales", "refunds")
	d := do(r, r.Handoff, contract.Handoff{Task: &contract.Task{Text: "Reimburse me"}, From: "triage", Specialists: []string{"sales", "refunds"}, Proposed: "sales"})

	p := open(t, r.URL+"/#/routes")
	p.see("#triage", "Of 61 messages", "a control group")
	p.lacks("main", "With Cadmas")
	p.click("#triage .figure a")
	p.rows("#decisions", 1)
	p.visit("decision?id=" + d.ID)
	p.see("#opinion", "refunds", "reimburse")
	p.see("#task mark", "Reimburse")
	if hour := do(r, r.Activity, contract.ActivityQuery{Seconds: 3600}).Triage.Recent; hour.Requests != 1 {
		t.Errorf("the last hour has %+v", hour)
	}
}

func TestATraceThatIsNotUnderstoodIsExplained(t *testing.T) {
	s := testkit.Start(t, testkit.Serve{})
	s.Call(t, "POST /v1/traces", `{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "`+traceID+`", "spanId": "00f067aa0ba902b7",
		"name": "GET /health", "startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": "1700000001000000000"}]}]}]}`)
	open(t, s.URL).see("#traces", "1 span", traceID)
}
