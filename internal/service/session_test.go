package service

import (
	"maps"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
)

func (r *rig) say(text string) contract.Decision {
	r.t.Helper()
	return do(r, r.Handoff, `{"session": "s", "task": {"text": %q}}`, text)
}

func TestAFollowUpKeepsItsTagAndANewTopicDoesNot(t *testing.T) {
	coding := "Refactor scheduler.py and worker.py to fix the race condition, then run the unit tests. " +
		strings.Repeat("The traceback shows a KeyError in the function dispatch(). ", 20)
	for text, kept := range map[string]bool{
		"go on":                             true,
		"":                                  true,
		"继续":                                true,
		"Yes, please try that again.":       true,
		"Now add a unit test for it too":    true,
		"Solve 3x^2 - 12x + 9 = 0 for x":    false,
		"What is 17 * 23?":                  false,
		"What is the capital of Australia?": false,
		"Write a poem about it":             false,
	} {
		r := newRig(t)
		first, next := r.say(coding), r.say(text)
		if same := next.Skill == first.Skill && maps.Equal(next.Context, first.Context); first.Skill != "code" || same != kept {
			t.Errorf("%q after %s %v: got %s %v", text, first.Skill, first.Context, next.Skill, next.Context)
		}
	}
}

func TestAnIdleSessionIsForgotten(t *testing.T) {
	r := newRig(t)
	r.say("Write a Python function to sort a list")
	r.clock = r.clock.Add(time.Hour + time.Second)
	if d := r.say("go on"); d.Skill != "general" {
		t.Errorf("got %s", d.Skill)
	}
}

func TestLoops(t *testing.T) {
	// A step is the holder, the agent and the text, a letter each.
	for name, c := range map[string]struct{ steps, want string }{
		"back and forth":              {"ABx BAx ABx BAx", "..!!"},
		"round three":                 {"ABx BCx CAx ABx", "...!"},
		"a planner with new steps":    {"PWx PWy PWz", "..."},
		"a second opinion":            {"PWx PVx", ".."},
		"empty text, again and again": {strings.Repeat("AB ", 50), "." + strings.Repeat("!", 49)},
	} {
		r, got := newRig(t), ""
		for step := range strings.FieldsSeq(c.steps) {
			d := do(r, r.Handoff, `{"session": "s", "from": %q, "candidates": [%q], "task": {"text": %q}}`, step[:1], step[1:2], step[2:])
			if got += map[bool]string{true: "!", false: "."}[d.Loop]; d.Chosen() != step[1:2] {
				t.Errorf("%s: a loop was broken without leave: %+v", name, d)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestBreakingALoopTriesEachAgentOnce(t *testing.T) {
	r := newRig(t)
	r.teach("best", 10, 0)
	for i, want := range []string{"best", "other", "", ""} {
		d := r.ask(`"session": "s", "from": "p", "candidates": ["best", "other"], "proposed": "best", "break_loops": true`)
		if d.Chosen() != want || i > 0 && (!d.Loop || d.Reason != contract.LoopBroken) {
			t.Errorf("handoff %d: got %q for %s", i+1, d.Chosen(), d.Reason)
		}
	}
}
