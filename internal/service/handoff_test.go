package service

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/plugins/sdk"
)

func TestWhoIsEligible(t *testing.T) {
	r := newRig(t)
	r.patch("coder", `{"skills": [" CODE "], "confidence": 0.7}`)
	r.patch("anything", `{"skills": ["*"]}`)
	r.patch("poet", `{"skills": ["writing"], "confidence": 0.9}`)
	r.patch("off", `{"skills": ["code"], "confidence": 0.99, "disabled": true}`)
	r.patch("undeclared", `{"confidence": 0.95}`)
	for _, c := range []struct {
		name, fields, want string
		reason             core.Reason
		delegated          bool
	}{
		{"without candidates, those that declare the skill", ``, "coder", core.BestScore, true},
		{"a star declares every skill", `"exclude": ["coder"]`, "anything", core.OnlyCandidate, true},
		{"a candidate needs no registration", `"candidates": ["new", "new"]`, "new", core.OnlyCandidate, true},
		{"a candidate needs no declared skills", `"candidates": ["coder", "undeclared"]`, "undeclared", core.BestScore, true},
		{"a candidate that declares other skills drops out", `"candidates": ["poet", "new"]`, "new", core.OnlyCandidate, true},
		{"an empty list of candidates is nobody", `"candidates": []`, "", core.NobodyEligible, false},
		{"a proposed agent outside the candidates stands", `"candidates": ["coder"], "proposed": "human"`, "human", contract.ProposedUnchallenged, true},
		{"a proposed agent without the skill stands", `"proposed": "poet"`, "poet", contract.ProposedUnchallenged, true},
		{"a proposed agent with the skill competes", `"proposed": "anything"`, "coder", core.BestScore, true},
		{"a disabled proposal is overruled", `"proposed": "off"`, "coder", core.BestScore, true},
		{"with nobody eligible the proposal stands", `"candidates": ["off"], "proposed": "off"`, "off", core.NobodyEligible, true},
		{"an excluded proposal never does", `"candidates": ["a"], "proposed": "a", "exclude": ["a"]`, "", core.NobodyEligible, false},
		{"an ineligible holder hands the task on", `"from": "poet"`, "coder", core.BestScore, true},
		{"an eligible holder keeps it in a tie", `"candidates": ["a", "b"], "from": "a", "proposed": "b"`, "a", core.BestScore, false},
		{"namespaces share nothing", `"namespace": "other"`, "", core.NobodyEligible, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			if d := r.ask(c.fields); d.Chosen() != c.want || d.Reason != c.reason || d.Delegated != c.delegated {
				t.Errorf("got %q for %s, delegated %v", d.Chosen(), d.Reason, d.Delegated)
			}
		})
	}
}

func TestTheMostSpecificConfidenceIsThePrior(t *testing.T) {
	r := newRig(t)
	r.patch("a", `{"confidence": [{"value": 0.6}, {"skill": "Code", "value": 0.7}, {"context": {"tool_use": true}, "value": 0.2},
		{"skill": "code", "context": {"tool_use": "yes"}, "value": 0.9}]}`)
	for task, want := range map[string]float64{
		`"skill": "math", "context": {}`:                                        0.6,
		`"skill": "code", "context": {"tool_use": "no"}`:                        0.7,
		`"skill": "math", "context": {"tool_use": "yes"}`:                       0.2,
		`"skill": "code", "context": {"tool_use": "yes", "difficulty": "hard"}`: 0.9,
	} {
		if got := do(r, r.Handoff, `{"task": {%s}, "candidates": ["a"]}`, task).Candidates[0].Mean; !near(got, want) {
			t.Errorf("%s: got %v, want %v", task, got, want)
		}
	}
}

func TestAPatchKeepsWhatAnOperatorSet(t *testing.T) {
	r := newRig(t)
	r.patch("a", `{"disabled": true, "cost": 2, "confidence": {"code": 0.8}}`)
	got := r.patch("a", `{"skills": ["code"], "cost": null}`)
	if !got.Disabled || got.Cost != nil || len(got.Confidence) != 1 || !slices.Contains(got.Skills, "code") {
		t.Errorf("got %+v", got)
	}
}

func TestANamespaceHoldsAThousandAgents(t *testing.T) {
	r := newRig(t)
	for n := range contract.MaxAgents {
		r.patch(fmt.Sprint(n), `{}`)
		r.teach(fmt.Sprint(n), 1, 0)
	}
	r.patch("7", `{"cost": 1}`)
	_, registering := r.PutAgent(t.Context(), "", "one more", contract.Agent{})
	_, learning := try(r, r.Outcome, `{%s, "agent": "one more", "score": 1}`, codeTask)
	if !contract.LimitExceeded.Is(registering) || !contract.LimitExceeded.Is(learning) {
		t.Errorf("got %v and %v", registering, learning)
	}
}

func TestShadowModeAnswersWhatWasProposedAndLearns(t *testing.T) {
	r := newRig(t)
	r.teach("good", 10, 0)
	r.setBrake(`{"mode": "shadow"}`)
	d := r.ask(`"candidates": ["good", "wired"], "proposed": "wired"`)
	r.report(d, `"success": false`)
	if d.Chosen() != "wired" || d.Reason != contract.Shadowed || r.recorded(d).Recommended != "good" || r.observations("wired") != 1 {
		t.Errorf("got %+v", d)
	}
	if d := r.ask(`"candidates": ["good", "wired"]`); d.Agent != nil || d.Recommended != "good" {
		t.Errorf("with no proposal, got %+v", d)
	}
}

func TestConcurrentRepeatsOfARequestGetOneDecision(t *testing.T) {
	r := newRig(t)
	var callers sync.WaitGroup
	ids := make([]string, 16)
	for i := range ids {
		callers.Go(func() { ids[i] = r.ask(`"candidates": ["a", "b"], "request_id": "r"`).ID })
	}
	callers.Wait()
	if got := slices.Compact(ids); len(got) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestADryRunRecordsNothing(t *testing.T) {
	r := newRig(t)
	const fields = `"candidates": ["a"], "session": "s", "request_id": "r"`
	dry := r.ask(fields + `, "dry_run": true`)
	page, err := r.Decisions(t.Context(), contract.DecisionQuery{})
	if dry.ID != "" || dry.Chosen() != "a" || err != nil || len(page.Decisions) != 0 || r.ask(fields).Loop {
		t.Errorf("got %+v, and then %+v, %v", dry, page, err)
	}
}

func TestCostTradesAgainstQuality(t *testing.T) {
	r := newRig(t, func(s *Settings, _ *Options) { s.SuccessValue = 1 })
	for range 50 {
		do(r, r.Outcome, `{%s, "agent": "dear", "score": 0.9, "cost": 0.5}`, codeTask)
		do(r, r.Outcome, `{%s, "agent": "cheap", "score": 0.8, "cost": 0.01}`, codeTask)
	}
	const both = `"candidates": ["dear", "cheap"]`
	if d := r.ask(both); d.Chosen() != "cheap" || !slices.Equal(d.ChangedBy, []core.Factor{core.Cost}) || !near(*d.Candidates[0].Cost, 0.01) {
		t.Errorf("with a success worth 1, got %+v", d)
	}
	for _, worth := range []string{"100", "0"} {
		if d := r.ask(both + `, "success_value": ` + worth); d.Chosen() != "dear" {
			t.Errorf("with a success worth %s, got %+v", worth, d)
		}
	}
}

type taggerFunc func(sdk.Task) (sdk.Tag, error)

func (f taggerFunc) Tag(_ context.Context, task sdk.Task) (sdk.Tag, error) { return f(task) }

func TestTheTaggerSuppliesOnlyWhatIsMissing(t *testing.T) {
	r := newRig(t, func(_ *Settings, o *Options) {
		o.Tagger = taggerFunc(func(task sdk.Task) (sdk.Tag, error) {
			return sdk.Tag{Skill: "Tagged", Context: map[string]string{"Repo": fmt.Sprint(task.Metadata["repo"])}}, nil
		})
	})
	for task, want := range map[string]string{
		`"metadata": {"repo": "x"}`:                  "tagged map[repo:x]",
		`"metadata": {"repo": "x"}, "skill": "code"`: "code map[repo:x]",
		`"context": {}`:                              "tagged map[]",
		`"context": {"tier": 2}`:                     "tagged map[tier:2]",
	} {
		if d := do(r, r.Handoff, `{"task": {%s}}`, task); fmt.Sprint(d.Skill, " ", d.Context) != want {
			t.Errorf("%s: got %s %v", task, d.Skill, d.Context)
		}
	}
}

func TestAGuessedContextStaysOutOfTheRealOnes(t *testing.T) {
	for name, tagger := range map[string]taggerFunc{
		"an error": func(sdk.Task) (sdk.Tag, error) { return sdk.Tag{}, errors.New("down") },
		"no skill": func(sdk.Task) (sdk.Tag, error) { return sdk.Tag{}, nil },
		"a wrong label": func(sdk.Task) (sdk.Tag, error) {
			return sdk.Tag{Skill: "x", Context: map[string]string{"difficulty": "9"}}, nil
		},
	} {
		r := newRig(t, func(_ *Settings, o *Options) { o.Tagger = tagger })
		d := do(r, r.Handoff, `{"task": {"text": "Write a Python function to sort a list"}, "candidates": ["a"]}`)
		r.report(d, `"success": false`)
		learned := r.beliefs(contract.BeliefQuery{})
		if !d.Degraded || d.Chosen() != "a" || d.Skill != "code" || len(learned) != 1 || !maps.Equal(learned[0].Context, contract.Labels{"fallback": "yes"}) {
			t.Errorf("%s: got %+v, and learned %+v", name, d, learned)
		}
	}
}

func TestDecisionsExpireAndBeliefsDoNot(t *testing.T) {
	r := newRig(t)
	d := r.ask(`"candidates": ["a"]`)
	r.report(d, `"success": true`)
	r.clock = r.clock.Add(7*24*time.Hour + time.Second)
	if _, err := r.Decision(t.Context(), "", d.ID); !contract.DecisionNotFound.Is(err) || r.observations("a") != 1 {
		t.Errorf("got %v, with %d observations", err, r.observations("a"))
	}
}

func TestTextCanBeKeptOutOfTheStore(t *testing.T) {
	for keep, want := range map[bool]string{true: "secret plan", false: ""} {
		r := newRig(t, func(s *Settings, _ *Options) { s.StoreText = keep })
		if got := r.recorded(do(r, r.Handoff, `{"task": {"text": "secret plan"}}`)).Text; got != want {
			t.Errorf("with store_text %v, got %q", keep, got)
		}
	}
}
