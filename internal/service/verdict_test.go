package service

import (
	"errors"
	"testing"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/plugins/sdk"
)

func TestVerdicts(t *testing.T) {
	const failed = `"success": false`
	blame := func(cause contract.Cause, better string) contract.Finding {
		return contract.Finding{Verdict: contract.VerdictMisdelegation, Cause: cause, BetterAgent: better}
	}
	for _, c := range []struct {
		name, handoff, outcome string
		want                   contract.Finding
	}{
		{"a poor choice that works out", `"candidates": ["good"], "proposed": "poor"`, `"score": 0.5`, contract.Finding{Verdict: "success"}},
		{"the best agent has bad luck", `"candidates": ["good", "poor"]`, failed, contract.Finding{Verdict: "failure"}},
		{"a better agent that was not eligible", `"candidates": ["fair"]`, failed, contract.Finding{Verdict: "failure"}},
		{"everyone is poor", `"candidates": ["poor", "worse"]`, failed, contract.Finding{Verdict: "hard_for_everyone"}},
		{"an outage", `"candidates": ["good"], "proposed": "poor"`, `"status": "unavailable"`, contract.Finding{Verdict: "outage"}},
		{"a saving", `"candidates": ["good", "fair"], "success_value": 1`, failed, contract.Finding{Verdict: "saving"}},
		{"the framework's own choice", `"candidates": ["good", "fair"], "proposed": "poor"`, failed, blame("framework_choice", "good")},
		{"the framework overrules the sidecar", `"candidates": ["good", "poor"]`, failed + `, "agent": "poor"`, blame("framework_choice", "good")},
		{"a wide margin", `"candidates": ["good", "fair"], "from": "fair"`, failed, blame("margin", "good")},
		{"handed back", `"candidates": ["good", "poor"]`, `"status": "declined"`, blame("handed_back", "")},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, func(s *Settings, _ *Options) { s.Learning.Delta = 0.5 })
			r.patch("good", `{"cost": 0.9}`)
			r.patch("fair", `{"cost": 0.01}`)
			for range 10 {
				r.teach("good", 9, 1)
				r.teach("fair", 6, 4)
				r.teach("poor", 2, 8)
				r.teach("worse", 1, 9)
			}
			got := r.report(r.ask(c.handoff), c.outcome).Credits[0].Finding
			if got.Probability = 0; got != c.want {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestEvidenceThatArrivesBeforeTheOutcomeShowsABeliefToBeStale(t *testing.T) {
	for want, tagger := range map[contract.Cause]taggerFunc{
		contract.CauseStale:    func(sdk.Task) (sdk.Tag, error) { return sdk.Tag{Skill: "code"}, nil },
		contract.CauseFallback: func(sdk.Task) (sdk.Tag, error) { return sdk.Tag{}, errors.New("down") },
	} {
		r := newRig(t, func(_ *Settings, o *Options) { o.Tagger = tagger })
		d := do(r, r.Handoff, `{"task": {"skill": "code"}, "candidates": ["good", "poor"], "proposed": "poor"}`)
		for range 10 {
			r.teach("good", 9, 1)
			r.teach("poor", 1, 9)
		}
		if got := r.report(d, `"success": false`).Credits[0]; got.Cause != want || got.BetterAgent != "good" {
			t.Errorf("got %+v, want %s", got.Finding, want)
		}
	}
}

func TestAFailureWhileExploringIsNoMisdelegation(t *testing.T) {
	r := newRig(t, func(s *Settings, _ *Options) { s.Policy = "thompson" })
	r.teach("good", 18, 2)
	for range 500 {
		if d := r.ask(`"candidates": ["good", "new"]`); d.Reason == core.Explore {
			if got := r.report(d, `"success": false`).Credits[0].Verdict; got != contract.VerdictExploration {
				t.Errorf("got %s", got)
			}
			return
		}
	}
	t.Error("the policy never explored")
}

func TestAChangeFlagsTheFailuresSinceItInHindsight(t *testing.T) {
	r := newRig(t, func(s *Settings, _ *Options) { s.Policy = "adaptive" })
	go r.Run(t.Context())
	const both = `"candidates": ["favourite", "steady"], "explore": false`
	for range 10 {
		r.teach("steady", 7, 3)
		r.teach("favourite", 19, 1)
	}
	unlucky := r.ask(both)
	r.report(unlucky, `"success": false`)
	r.teach("favourite", 50, 0)

	var broken []contract.Decision
	for d := r.ask(both); d.Chosen() == "favourite" && len(broken) < 30; d = r.ask(both) {
		broken = append(broken, d)
		r.report(d, `"success": false`)
	}
	late := r.recorded(broken[1]).Outcomes[0]
	if !late.Hindsight || late.Cause != contract.CauseStale || late.BetterAgent != "steady" {
		t.Errorf("after %d failures, the second has %+v", len(broken), late.Finding)
	}
	if got := r.recorded(unlucky).Outcomes[0].Verdict; got != contract.VerdictFailure {
		t.Errorf("a failure from before the change became %s", got)
	}

	found := func() int {
		return len(do(r, r.Decisions, `{"verdict": "misdelegation"}`).Decisions)
	}
	before := found()
	do(r, r.Retract, `{"ids": [%q]}`, late.ID)
	if after := found(); before < len(broken)-1 || after != before-1 {
		t.Errorf("a search finds %d of %d, and %d after one is retracted", before, len(broken), after)
	}
}
