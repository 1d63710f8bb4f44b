package dashboard_test

import (
	"fmt"
	"testing"
	"time"

	"cadmas/internal/contract"
)

func TestTheLineFallsToZeroWhenFewOutcomesAllFail(t *testing.T) {
	r := newRig(t)
	for i := range 600 {
		r.teach(1, "coder", "code", i%10 > 0, 1)
		r.wait(time.Second)
	}
	for range 40 {
		r.teach(1, "coder", "code", false, 1)
		r.wait(15 * time.Second)
	}
	p := open(t, r.URL)
	p.see("#success .figure", "84.4%") // 540 of 640
	// The chart is a square of 1000, with its origin at the top left.
	if end := evaluate[string](p, `() => document.querySelector("#success .dot").getAttribute("d")`); end != "M1000.0 1000.0h0" {
		t.Errorf("the line ends at %s, want the bottom right corner", end)
	}
}

func TestAWeekThatCrossesTheRetention(t *testing.T) {
	r := newRig(t)
	r.teach(20, "good", "code", true, 1)
	r.teach(20, "poor", "code", false, 1)
	r.control(contract.Namespace{Mode: contract.Shadow})
	var ids []string
	for day := range 10 { // March 3 to 12, with one misdelegation each
		task := taskOf("code")
		task.Text = fmt.Sprint("Task of March ", 3+day, ".")
		d := do(r, r.Handoff, contract.Handoff{Task: task, Candidates: []string{"good", "poor"}, Proposed: "poor"})
		r.rate(d, false)
		ids = append(ids, d.ID)
		r.wait(24 * time.Hour)
	}
	r.wait(-12 * time.Hour)

	p := open(t, r.URL)
	p.see(".heading", "50 outcomes by 2 agents", "2025")
	p.click(`.segments a[href*="604800"]`)
	p.see(".heading", "7 outcomes by 1 agent")
	p.see("#misdelegations .figure strong", "7")
	p.click("#misdelegations a")
	p.rows("#decisions", 7)
	p.see("#decisions tbody tr:first-child", "March 12.", "Mar 12 2025, 12:00:00")
	p.see("#decisions tbody tr:last-child", "March 6.")
	p.see("main", "it can count more than can be listed")
	p.set(`[name="until"]`, "2025-03-07T18:00")
	p.rows("#decisions", 2)
	p.visit("decision?id=" + ids[0])
	p.see(".notice", "expired")
	p.visit("cell?agent=poor&skill=code")
	p.see("#history .figure strong", "30")
}

func TestEveryChangeIsListedWithWhenItWasNoticed(t *testing.T) {
	r := newRig(t)
	for i := range 9 {
		r.teach(60, fmt.Sprint("agent-", i), "code", true, 1)
		r.teach(15, fmt.Sprint("agent-", i), "code", false, 1)
	}
	p := open(t, r.URL)
	p.see("#changes", "9 changes", "agent-0 got worse", "agent-8 got worse", "Noticed Mar 3 2025, 12:00:00")
	if n := p.count("#changes li a"); n != 9 {
		t.Errorf("%d changes have a link, want 9", n)
	}
}

func TestASkillShowsItsOwnCosts(t *testing.T) {
	r := newRig(t)
	r.teach(10, "specialist", "sql", true, 0.001)
	r.teach(30, "specialist", "prose", true, 0.07)
	r.teach(20, "generalist", "sql", true, 0.02)
	p := open(t, r.URL)
	p.set(`[name="skill"]`, "sql")
	p.see("#share", "Share of work in sql", "0.001")
	p.see("#cost h2", "All skills")
	p.lacks("#matrix, #share", "0.07", "0.05")
	p.see("#matrix tbody tr:first-child", "generalist", "0.02")
	p.set(`[name="order"]`, "cost")
	p.see("#matrix tbody tr:first-child", "specialist", "0.001")
	p.click(`#share th a[href*="sort=Cost"]`)
	p.see("#share tbody tr:first-child", "specialist")
	p.click("#matrix tbody a")
	p.see("#posterior .figure", "at a cost of $0.001")

	p.back()
	p.set(`[name="skill"]`, "prose")
	p.see("#share", "Share of work in prose")
	p.back()
	p.see("#share", "Share of work in sql")
	p.until(`document.querySelector('[name="skill"]').value === "sql"`)
}

func TestLongNamesStayWholeAndADisabledAgentHasNoStar(t *testing.T) {
	const large, small = "meta-llama/Meta-Llama-3.1-Instruct-Turbo-405B", "meta-llama/Meta-Llama-3.1-Instruct-Turbo-70B"
	r := newRig(t)
	r.teach(20, large, "code", true, 0.05)
	r.teach(5, small, "code", true, 0.01)
	if _, err := r.PutAgent(t.Context(), contract.DefaultNamespace, large, contract.Agent{Disabled: true}); err != nil {
		t.Fatal(err)
	}
	p := open(t, r.URL)
	p.see("#matrix tr:has(.best)", small)
	p.lacks("#matrix tr:has(.best)", large)
	p.fits(".name")
	p.onAPhone()
	p.fits("main, .name, #share td, #matrix .tile:not(.swatch)")
}
