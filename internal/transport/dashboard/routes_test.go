package dashboard_test

import (
	"fmt"
	"testing"

	"cadmas/internal/contract"
)

// chat is watched as it goes from agent to agent. Only the last one works.
func (r *rig) chat(session, text string, path ...string) {
	r.t.Helper()
	var last contract.Decision
	for i, agent := range path[1:] {
		h := contract.Handoff{Task: &contract.Task{Text: text}, Session: session, From: path[i], Proposed: agent, Observed: true, Previous: last.ID}
		if h.From == "triage" {
			h.Specialists = []string{"sales", "refunds"}
		}
		last = do(r, r.Handoff, h)
		status := contract.Passed
		if i == len(path)-2 {
			status = contract.Finished
		}
		do(r, r.Outcome, contract.Outcome{DecisionID: last.ID, Status: status, Cost: new(0.25), LatencyMS: new(1000.0)})
	}
}

func TestAWrongTurnIsFollowedFromThePictureToItsConversation(t *testing.T) {
	const text = "I want my <b>money</b> back"
	r := newRig(t)
	r.chat("right", "How much is the tent?", "triage", "sales")
	r.chat("<i>wrong</i>", text, "triage", "sales", "triage", "refunds")

	p := open(t, r.URL) // with no score yet, the overview is the routes
	p.see(".heading", "1 wrong turn in 4 handoffs")
	p.see("#flow .label.wrong", "1 meant for refunds")
	p.see("#detours", "triage → sales", "should have gone to refunds", text)
	p.click("#detours .examples a")
	p.see("h1", "<i>wrong</i>")
	p.see("#timeline li:nth-child(1)", text, "triage → sales", "Wrong turn", "should have gone to refunds", "wasted 2 s and 0.5 in cost")
	p.see("#timeline li:nth-child(3)", "triage → refunds")
	p.click("#timeline .hop")
	p.see("#finding", "refunds should have had this task")
	p.click("#finding a")
	p.click("#flow a.label")
	p.rows("#decisions", 1)
}

func TestLearnedTriageShowsItsWordsAndItsErrors(t *testing.T) {
	r := newRig(t)
	for i := range 30 {
		r.chat(fmt.Sprint("sale-", i), fmt.Sprint("How much is tent ", i), "triage", "sales")
		r.chat(fmt.Sprint("refund-", i), fmt.Sprint("Reimburse order ", i), "triage", "sales", "triage", "refunds")
	}
	d := do(r, r.Handoff, contract.Handoff{Task: &contract.Task{Text: "Reimburse me"}, From: "triage", Specialists: []string{"sales", "refunds"}, Proposed: "sales"})
	counts := do(r, r.Activity, contract.ActivityQuery{}).Triage.Recent

	p := open(t, r.URL+"/#/routes")
	p.see("#triage", "Without Cadmas50.0%", fmt.Sprint(counts.Called))
	p.see("#saved", fmt.Sprint(counts.Savable))
	p.visit("decision?id=" + d.ID)
	p.see("#opinion", "refunds", "reimburse")
	p.see("#task mark", "Reimburse")
}
