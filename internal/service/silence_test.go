package service

import (
	"fmt"
	"slices"
	"testing"

	"cadmas/internal/contract"
)

// complaints is a pool whose users tell only of failures.
type complaints struct {
	good, poor float64
	// told is the share of failures that get a complaint, which comes up to delay tasks late.
	told   float64
	delay  int
	skills int
	// bySession sends it for the session, and praised is the share of successes that are told too.
	bySession bool
	praised   float64
}

// poorShare returns the share of the tasks that went to the poor agent.
func (c complaints) poorShare(tr *traffic, tasks int) (share float64) {
	due := map[int][]string{}
	for n := range tasks {
		d := do(tr.rig, tr.Handoff, `{"task": {"skill": "skill%d", "context": {}}, "candidates": ["good", "poor"], "session": "s%d"}`, n%max(c.skills, 1), n)
		rate, about := c.good, fmt.Sprintf(`"decision_id": %q`, d.ID)
		if d.Chosen() == "poor" {
			rate, share = c.poor, share+1/float64(tasks)
		}
		if c.bySession {
			about = fmt.Sprintf(`"session": "s%d", "source": "human"`, n)
		}
		if success := tr.chance(rate); success && tr.chance(c.praised) || !success && tr.chance(c.told) {
			at := n + tr.rng.IntN(c.delay+1)
			due[at] = append(due[at], fmt.Sprintf(`{%s, "success": %v}`, about, success))
		}
		for _, outcome := range due[n] {
			do(tr.rig, tr.Outcome, "%s", outcome)
		}
		if n%100 == 99 {
			tr.settle()
		}
	}
	return share
}

func TestComplaintsAreComparedWithTheWorkThatEachAgentDid(t *testing.T) {
	const seeds = 2
	for name, c := range map[string]complaints{
		"every failure is told":       {good: 0.95, poor: 0.5, told: 1},
		"half of them are":            {good: 0.95, poor: 0.5, told: 0.5},
		"they come late, by session":  {good: 0.95, poor: 0.5, told: 1, delay: 30, bySession: true},
		"there are four skills":       {good: 0.95, poor: 0.5, told: 1, skills: 4},
		"the good agent never fails":  {good: 1, poor: 0.5, told: 1},
		"both often fail":             {good: 0.6, poor: 0.2, told: 1},
		"a rare success is told, too": {good: 0.95, poor: 0.5, told: 1, praised: 0.002},
	} {
		var share float64
		var alerts []string
		for seed := range uint64(seeds) {
			tr := newTraffic(t, seed, `{}`, nil)
			share, alerts = share+c.poorShare(tr, 600)/seeds, append(alerts, tr.alerts...)
		}
		if t.Logf("%s: %.3f, with the alerts %v", name, share, alerts); share > 0.1 || len(alerts) > 1 {
			t.Errorf("%s: the poor agent has %.2f of the work, and the alerts are %v", name, share, alerts)
		}
	}
}

func TestUnratedWorkIsNoSuccessWhereSuccessesWouldBeReported(t *testing.T) {
	for name, verdict := range map[string]func(n int) string{
		"a sample is rated":         func(n int) string { return fmt.Sprintf(`"success": %v`, n%20 == 0) },
		"a judge fails its sample":  func(int) string { return `"success": false, "source": "judge"` },
		"only hand-backs are known": func(int) string { return `"status": "declined"` },
	} {
		r := newRig(t)
		for n := range 200 {
			if d := r.ask(`"candidates": ["a"]`); n%5 == 0 {
				r.report(d, verdict(n))
			}
		}
		if got := r.observations("a"); got != 40 {
			t.Errorf("%s: 40 verdicts taught %d outcomes", name, got)
		}
	}
}

func TestWhatIsReportedLaterReplacesSilence(t *testing.T) {
	r := newRig(t)
	complained, cancelled, down := r.ask(`"candidates": ["a"]`), r.ask(`"candidates": ["a"]`), r.ask(`"candidates": ["a"]`)
	for range 10 {
		r.report(r.ask(`"candidates": ["b"]`), `"success": false`)
	}
	r.report(complained, `"success": false`)
	r.report(cancelled, `"status": "cancelled"`)
	r.report(down, `"status": "unavailable"`)
	for _, d := range []contract.Decision{complained, cancelled, down} {
		got := r.recorded(d).Outcomes
		if len(got) != 2 || !slices.ContainsFunc(got, func(o contract.Report) bool { return o.Source == contract.FromSilence && o.Replaced }) {
			t.Errorf("got %+v", got)
		}
	}
}
