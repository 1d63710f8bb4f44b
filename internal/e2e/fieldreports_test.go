package e2e

import (
	"net/url"
	"reflect"
	"strings"
	"testing"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// These cases are modelled on public bug reports in other routers and frameworks.

func TestOneSidedHistoriesSurviveARestart(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"cadmas", ""} {
		serve := testkit.Serve{Data: t.TempDir(), Env: []string{"CADMAS_POLICY=" + policy}}
		s := testkit.Start(t, serve)
		s.Call(t, "PUT /v1/agents/lucky", `{"confidence": 1}`)
		s.Call(t, "PUT /v1/agents/unlucky", `{"confidence": 0}`)
		teach(t, s, "lucky", 1, 0)
		teach(t, s, "unlucky", 0, 1)
		before := beliefs(t, s, "")
		if err := s.Stop(); err != nil {
			t.Fatal(err)
		}
		s = testkit.Start(t, serve)
		if after := beliefs(t, s, ""); len(after) != 2 || !reflect.DeepEqual(before, after) {
			t.Errorf("before %+v, after %+v", before, after)
		}
		if d := handoff(t, s, `{`+codeTask+`, "candidates": ["unlucky", "lucky"], "explore": false}`); d.Chosen() != "lucky" {
			t.Errorf("got %+v", d)
		}
	}
}

func TestAgentNamesAreExact(t *testing.T) {
	t.Parallel()
	s := start(t)
	names := []string{"Refund Desk", "refund desk", "Refund-Desk", "客服", "openai/gpt-4o", "a//b/../c", " 100% ?#"}
	for _, name := range names {
		path := " /v1/agents/" + url.PathEscape(name)
		s.Call(t, "PUT"+path, `{"skills": ["code"]}`)
		if a := testkit.As[contract.Agent](t, 200, s.Call(t, "GET"+path, "")); a.Name != name {
			t.Errorf("registered %q, got %q", name, a.Name)
		}
		if d := handoff(t, s, `{`+codeTask+`, "candidates": [`+quoted(name)+`]}`); d.Chosen() != name {
			t.Errorf("offered %q, got %q", name, d.Chosen())
		}
		teach(t, s, name, 1, 0)
	}
	if got := beliefs(t, s, ""); len(got) != len(names) {
		t.Errorf("got %+v", got)
	}
}

func TestAQuestionAfterLongTextKeepsItsSkill(t *testing.T) {
	t.Parallel()
	s := start(t)
	const boilerplate = "You are a helpful assistant. Be polite and follow the house rules at all times.\n"
	for skill, question := range map[string]string{
		"math": "Solve the equation 3x^2 - 12x + 9 = 0 for x.",
		"code": "Write a Python function that reverses a linked list.",
	} {
		for _, size := range []int{0, 24_000, 1_000_000} {
			text := strings.Repeat(boilerplate, size/len(boilerplate)) + question
			if d := handoff(t, s, `{"task": {"text": `+quoted(text)+`}}`); d.Skill != skill || d.Degraded {
				t.Errorf("after %d bytes, %q was tagged %s by %+v", size, question, d.Skill, d.Tag)
			}
		}
	}
}

func TestTheBestAgentIsNeverChosenUnlessItIsACandidate(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.Call(t, "PUT /v1/agents/best", `{"skills": ["code"]}`)
	s.Call(t, "PUT /v1/agents/poet", `{"skills": ["writing"]}`)
	teach(t, s, "best", 20, 0)
	teach(t, s, "poor", 0, 5)
	if d := handoff(t, s, `{`+codeTask+`, "candidates": ["poor"]}`); d.Chosen() != "poor" {
		t.Errorf("got %+v", d)
	}
	d := handoff(t, s, `{`+codeTask+`, "candidates": ["poet"]}`)
	if want := []contract.Ineligible{{Agent: "poet", Reason: "lacks_skill"}}; d.Agent != nil || d.Reason != core.NobodyEligible || !reflect.DeepEqual(d.Ineligible, want) {
		t.Errorf("got %+v", d)
	}
}

func TestAResumedStepGetsTheSameDecision(t *testing.T) {
	t.Parallel()
	s := start(t)
	const body = `{` + codeTask + `, "candidates": ["a", "b", "c"], "request_id": "r-1"}`
	first := handoff(t, s, body)
	if err := s.Stop(); err != nil {
		t.Fatal(err)
	}
	s = testkit.Start(t, testkit.Serve{Data: s.Data})
	if again := handoff(t, s, body); !reflect.DeepEqual(first, again) {
		t.Errorf("first %+v, again %+v", first, again)
	}
	if page := testkit.As[contract.DecisionPage](t, 200, s.Call(t, "GET /v1/decisions", "")); len(page.Decisions) != 1 {
		t.Errorf("got %+v", page)
	}
}

func TestAMangledNameIsRefusedWithItsNearMatch(t *testing.T) {
	t.Parallel()
	s := start(t)
	d := handoff(t, s, `{`+codeTask+`, "candidates": ["fast_editor", "deep_reasoner"]}`)
	p := testkit.As[contract.Problem](t, 400, s.Call(t, "POST /v1/outcomes", `{"decision_id": "`+d.ID+`", "agent": "fast\\_editor", "success": true}`))
	if p.Code != "not_a_candidate" || !strings.Contains(p.Detail, `did you mean "fast_editor"`) || len(beliefs(t, s, "")) != 0 {
		t.Errorf("got %+v", p)
	}
}
