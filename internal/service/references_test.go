package service

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
)

func TestStepsThatNameOneDecisionStillBeginJobsOfTheirOwn(t *testing.T) {
	r := newRig(t)
	asked := do(r, r.Handoff, `{"task": {"text": "I want my money back"}, "from": "triage", "specialists": ["sales", "refunds"], "proposed": "sales", "session": "chat"}`)
	steps := stepsOfScript(append(bounce, refund...)...)
	for i := range steps {
		steps[i].DecisionID = asked.ID
	}
	for _, session := range []string{"chat", "another chat"} {
		r.send(session, steps)
	}
	for session, isAsked := range map[string]bool{"chat": true, "another chat": false} {
		wrong := r.search(contract.DecisionQuery{Session: session, Verdict: contract.VerdictMisdelegation})
		if len(wrong) != 1 || wrong[0].Proposed != "sales" || (wrong[0].ID == asked.ID) != isAsked {
			t.Errorf("%s has the wrong turns %+v", session, wrong)
		}
	}
}

func TestStepsOfOneSecondKeepTheOrderInWhichTheyCame(t *testing.T) {
	for name, idOf := range map[string]func(int) string{"no ids": func(int) string { return "" }, "falling ids": func(i int) string { return fmt.Sprint(20 - i) }} {
		r := newRig(t)
		second := contract.TimeOf(r.clock)
		for i, step := range stepsOfScript(slices.Concat(bounce, refund, []string{"user:Thank you"})...) {
			step.ID, step.Time = idOf(i), second
			if stored := r.send("chat", []contract.ConversationStep{step}); stored != 1 {
				t.Errorf("%s: step %d was taken for a repeat", name, i)
			}
		}
		if got := r.wrongTurns(); !slices.Equal(got, []string{"triage>sales>refunds"}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAnotherStepUnderAUsedIDIsRefused(t *testing.T) {
	r := newRig(t)
	const tool = `{"session": "chat", "steps": [{"id": "1", "type": "tool", "agent": %q}]}`
	do(r, r.Steps, tool, "sales")
	if _, err := try(r, r.Steps, tool, "refunds"); !contract.RequestConflict.Is(err) || do(r, r.Steps, tool, "sales").Stored != 0 {
		t.Errorf("got %v", err)
	}
}

// muddle makes requests about a few sessions, whose ids refer to one another at random.
type muddle struct {
	*rig
	rng *rand.Rand
	ids []string
}

func oneOf[T any](m *muddle, choices ...T) T { return choices[m.rng.IntN(len(choices))] }

func (m *muddle) agent() string { return oneOf(m, "triage", "triage", "sales", "refunds") }

func (m *muddle) step() contract.ConversationStep {
	stepID := func() string { return oneOf(m, "", "", fmt.Sprint(m.rng.IntN(100)), oneOf(m, m.ids...)) }
	s := contract.ConversationStep{ID: stepID(), After: stepID(), Parent: stepID(), Agent: m.agent(), Gap: m.rng.IntN(20) == 0}
	s.Type = oneOf(m, conversation.User, conversation.Handoff, conversation.Handoff, conversation.Call, conversation.Tool, conversation.Reply, conversation.Failure)
	if s.Text = oneOf(m, "", "I want my money back", "What does it cost?"); s.Type == conversation.Handoff || s.Type == conversation.Call {
		s.To, s.DecisionID = m.agent(), oneOf(m, "", oneOf(m, m.ids...))
	}
	if m.rng.IntN(6) == 0 {
		s.PoolDecisions = []string{oneOf(m, m.ids...)}
	}
	return s
}

func (m *muddle) request() (err error) {
	session, id := oneOf(m, "a", "a", "b"), oneOf(m, m.ids...)
	switch m.rng.IntN(8) {
	case 0:
		kind := oneOf(m, `"specialists": ["sales", "refunds"]`, `"candidates": ["sales", "refunds"]`, `"observed": true`)
		_, err = try(m.rig, m.Handoff, `{"task": {"text": "I want my money back"}, "session": %q, "from": %q, "proposed": %q, %s}`, session, m.agent(), m.agent(), kind)
	case 1:
		about := oneOf(m, fmt.Sprintf(`"decision_id": %q`, id), fmt.Sprintf(`"session": %q`, session))
		_, err = try(m.rig, m.Outcome, `{%s, %s}`, about, oneOf(m, `"success": true`, `"success": false`, `"status": "passed"`, `"status": "finished"`))
	case 2:
		hurried, cancel := context.WithCancel(m.t.Context())
		cancel() // so that it does not wait for the refold
		_, err = m.Review(hurried, contract.Review{DecisionID: id, Agent: contract.RulingFor(m.agent())})
	default:
		_, err = m.Steps(m.t.Context(), contract.Steps{Session: session, Steps: []contract.ConversationStep{m.step(), m.step(), m.step()}})
	}
	for _, d := range m.search(contract.DecisionQuery{Limit: 2}) {
		m.ids = append(m.ids, d.ID)
	}
	return err
}

func TestStepsThatReferToAnythingAreReadOrRefused(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := &muddle{rig: running(t), rng: rand.New(rand.NewPCG(seed, 0)), ids: []string{idAt(time.Now())}}
			for range 30 {
				if err := m.request(); err != nil && !contract.IsRefusal(err) {
					t.Fatal(err)
				}
			}
			if _, err := m.Routes(t.Context(), contract.RouteQuery{}); err != nil {
				t.Fatal(err)
			}
		})
	}
}
