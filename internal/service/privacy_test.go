package service

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/state/store"
	"cadmas/internal/testkit"
	"cadmas/plugins/sdk"
)

// witness is a judge that notes what it is shown, and quotes it.
type witness struct{ seen chan string }

func (w witness) Judge(_ context.Context, task sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	all := fmt.Sprint(task, result)
	w.seen <- all
	return sdk.Verdict{Score: 1, Detail: all}, nil
}

// vault is a rig whose stores can be searched. Its judges wait until a test runs them.
type vault struct {
	*rig
	witness
	events, decisions store.KV
	settings          Settings
}

func newVault(t *testing.T, adjust ...func(*Settings)) *vault {
	v := &vault{rig: newRig(t), witness: witness{make(chan string, 10)}, events: store.Memory(), decisions: store.Memory(), settings: DefaultSettings()}
	for _, f := range adjust {
		f(&v.settings)
	}
	v.restart()
	return v
}

func (v *vault) restart() {
	healthy := func() bool { return true }
	judges := map[string]judging.Judge{
		"model": {Judge: v.witness, Healthy: healthy, Workers: 1},
		"tests": {Judge: v.witness, Healthy: healthy, Workers: 1, RunsCode: true},
	}
	var err error
	if v.Service, err = New(v.settings, v.events, v.decisions, Options{Judges: judges, Now: func() time.Time { return v.clock }}); err != nil {
		v.t.Fatal(err)
	}
}

// keysWith returns the keys whose values hold a text.
func (v *vault) keysWith(text string) (keys []string) {
	for _, kv := range []store.KV{v.events, v.decisions} {
		_ = kv.Scan(store.Range{}, func(key string, value []byte) error {
			if bytes.Contains(value, []byte(text)) {
				keys = append(keys, key)
			}
			return nil
		})
	}
	return keys
}

func (v *vault) awaitJudging(d contract.Decision) contract.Judging {
	go v.RunJudges(v.t.Context())
	testkit.Eventually(v.t, "the judge", func() bool { return v.recorded(d).Judging.State != contract.JudgingPending })
	return *v.recorded(d).Judging
}

const personal = "refund 4111 1111 1111 1111 to ann@example.com for MRN-77"

func TestNoWayInStoresPersonalData(t *testing.T) {
	v := newVault(t, func(s *Settings) { s.Mask, s.StoreAgentText = []string{`MRN-\d+`}, true })
	task := fmt.Sprintf(`"task": {"text": %[1]q, "context": {"who": %[1]q}, "metadata": {"a": [%[1]q]}}`, personal)
	d := do(v.rig, v.Handoff, `{%s, "candidates": ["x"], "request_id": "1"}`, task)
	do(v.rig, v.Outcome, `{"decision_id": %q, "judge": "model", "result": {"text": %[2]q, "files": {"f": %[2]q}, "metadata": {"b": %[2]q}, "transcript": [{"role": "user", "content": %[2]q}]}}`, d.ID, personal)
	do(v.rig, v.Outcome, `{%s, "agent": "a", "specialists": ["a", "b"], "success": true}`, task)
	do(v.rig, v.Steps, `{"session": "s", "steps": [{"type": "user", "text": %[1]q, "context": {"who": %[1]q}}, {"type": "handoff", "agent": "t", "to": "a", "text": %[1]q}]}`, personal)
	do(v.rig, v.PlanTeam, `{%s, "backbone": "m"}`, task)
	do(v.rig, v.Delegate, `{%s, "candidates": ["x"], "request_id": "2"}`, task)
	do(v.rig, v.Delegate, `{%s, "subtasks": [{"text": %q}], "candidates": ["x"], "request_id": "3"}`, task, personal)
	v.patch("a", fmt.Sprintf(`{"description": %q}`, personal))
	asked := do(v.rig, v.Handoff, `{%s, "specialists": ["a", "b"]}`, task)
	waiting := v.keysWith("4111")
	shown, _ := json.Marshal([]any{d, asked, v.awaitJudging(d), v.recorded(d), <-v.seen, waiting})
	for _, part := range []string{"4111 ", "ann@", "MRN-", "mrn-"} {
		if keys := v.keysWith(part); keys != nil || bytes.Contains(shown, []byte(part)) || bytes.Contains(shown, []byte("judge/")) {
			t.Errorf("%q is in %q, or in %s", part, keys, shown)
		}
	}
	if got := v.recorded(d).Text; got != "refund [card] to [email] for [masked]" {
		t.Errorf("the decision has %q", got)
	}
}

func TestASplitTaskComesBackUnmasked(t *testing.T) {
	v := newVault(t)
	for range 2 {
		d := do(v.rig, v.Delegate, `{"task": {"text": "1. Write to ann@example.com\n2. Write to bob@example.com"}, "candidates": ["x"], "request_id": "1"}`)
		if len(d.Subtasks) != 2 || !strings.HasSuffix(d.Subtasks[1].Text, "bob@example.com") || v.keysWith("bob@") != nil {
			t.Errorf("got %+v, and the store has it in %q", d.Subtasks, v.keysWith("bob@"))
		}
	}
}

func TestWhatAgentsWriteIsJudgedAndNotKept(t *testing.T) {
	for _, keep := range []bool{false, true} {
		v := newVault(t, func(s *Settings) { s.StoreAgentText = keep })
		const task = `"task": {"text": "the patient has psoriasis", "metadata": {"a": "psoriasis"}, "from_agent": true}`
		d := do(v.rig, v.Handoff, `{%s, "candidates": ["x"]}`, task)
		do(v.rig, v.PlanTeam, `{%s, "backbone": "m"}`, task)
		do(v.rig, v.Delegate, `{%s, "candidates": ["x"], "request_id": "1"}`, task)
		v.report(d, `"judge": "model", "result": {"text": "try calcipotriol"}`)
		if judged := v.awaitJudging(d); !strings.Contains(judged.Detail, "psoriasis") || !strings.Contains(judged.Detail, "calcipotriol") {
			t.Errorf("the judge said %+v", judged)
		}
		testkit.Eventually(t, "the result to go", func() bool { return !strings.Contains(fmt.Sprint(v.keysWith("calcipotriol")), "judge/") })
		if task, result := v.keysWith("psoriasis"), v.keysWith("calcipotriol"); (task != nil) != keep || (result != nil) != keep {
			t.Errorf("with store_agent_text %v the store has them in %q and %q", keep, task, result)
		}
	}
}

func TestAJudgeThatRunsCodeGetsItExactlyOrAbstains(t *testing.T) {
	const check = "assert valid('ann@example.com')"
	for _, c := range []struct {
		task, result string
		restart      bool
		want         string
	}{
		{check, "return d[key]", false, contract.JudgingDone},
		{"assert d[key]", check, false, contract.JudgingDone},
		{"assert d[key]", "return d[key]", true, contract.JudgingDone},
		{check, "return d[key]", true, contract.JudgingAbstained},
		{"assert d[key]", check, true, contract.JudgingAbstained},
	} {
		v := newVault(t)
		d := do(v.rig, v.Handoff, `{"task": {"text": "Write it", "metadata": {"tests": %q}}, "candidates": ["x"]}`, c.task)
		v.report(d, fmt.Sprintf(`"judge": "tests", "result": {"text": %q}`, c.result))
		if c.restart {
			v.restart()
		}
		if keys, got := v.keysWith("ann@"), v.awaitJudging(d); got.State != c.want || keys != nil {
			t.Fatalf("%+v: got %+v, and the store has it in %q", c, got, keys)
		}
		if c.want == contract.JudgingDone {
			if seen := <-v.seen; !strings.Contains(seen, c.task) || !strings.Contains(seen, c.result) {
				t.Errorf("%+v: the judge saw %s", c, seen)
			}
		}
	}
}

func TestAnErasedConversationLeavesNothingButItsScores(t *testing.T) {
	v := newVault(t)
	for _, session := range []string{"psoriasis", "kettle"} {
		do(v.rig, v.Steps, `{"session": "about %[1]s", "specialists": ["a", "b"], "steps": [{"type": "user", "text": "my %[1]s"},
			{"type": "handoff", "agent": "t", "to": "a"}, {"type": "tool", "agent": "a"}, {"type": "reply", "agent": "a"}]}`, session)
	}
	const ask = `{"session": "about psoriasis", "task": {"text": "my psoriasis"}, "candidates": ["x"]}`
	scored, waiting := do(v.rig, v.Handoff, ask), do(v.rig, v.Handoff, ask)
	v.report(scored, `"success": true`)
	v.report(waiting, `"judge": "model", "result": {"text": "for my psoriasis"}`)
	decisions := store.Memory()
	_ = v.decisions.Scan(store.Range{}, func(key string, value []byte) error { return decisions.Write([]store.Change{{Key: key, Value: value}}) })

	check := func(when string) {
		t.Helper()
		testkit.Eventually(t, "the text to go "+when, func() bool { return v.keysWith("my psoriasis") == nil })
		activity, _ := v.Activity(t.Context(), contract.ActivityQuery{})
		if _, err := v.Session(t.Context(), "", "about psoriasis"); !contract.SessionNotFound.Is(err) || activity.Triage.Total.Requests != 1 {
			t.Errorf("%s the session gave %v, and triage has %+v", when, err, activity.Triage)
		}
		if v.observations("x") != 1 || v.keysWith("my kettle") == nil {
			t.Errorf("%s a score or another conversation is gone too", when)
		}
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() { v.Run(ctx); close(done) }()
	if err := v.DeleteSession(ctx, contract.Erasure{Session: "about psoriasis"}); err != nil {
		t.Fatal(err)
	}
	do(v.rig, v.Handoff, `{"session": "about psoriasis", "task": {"text": "my psoriasis"}, "observed": true, "proposed": "a", "id": %q}`, waiting.ID)
	check("at once")
	stop()
	<-done

	v.decisions = decisions // a crash has lost the history's last writes
	v.restart()
	go v.Run(t.Context())
	check("after a crash")
}
