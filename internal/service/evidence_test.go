package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/notify"
	"cadmas/internal/state/history"
	"cadmas/plugins/sdk"
)

// These tests guard against learning something false.

type judgeFunc func(sdk.Task, sdk.Result) sdk.Verdict

func (f judgeFunc) Judge(_ context.Context, task sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	return f(task, result), nil
}

func withJudge(f judgeFunc) func(*Settings, *Options) {
	return func(_ *Settings, o *Options) {
		o.Now, o.Judges = time.Now, map[string]judging.Judge{"j": {Judge: f, Healthy: func() bool { return true }, Workers: 1}}
	}
}

func TestAResultIsLearnedAsOfWhenItWasAccepted(t *testing.T) {
	const result = `"result": {"text": "done"}`
	for name, around := range map[string]func(r *rig, submit func()){
		"learning was off": func(r *rig, submit func()) {
			r.setBrake(`{"learning": false}`)
			submit()
			r.setBrake(`{"learning": true}`)
		},
		"a reset followed": func(r *rig, submit func()) { r.teach("a", 1, 0); submit(); do(r, r.Reset, `{"agent": "a"}`) },
		"its time was retracted": func(r *rig, submit func()) {
			r.teach("a", 1, 0)
			submit()
			do(r, r.Retract, `{"agent": "a", "since": "2020-01-01T00:00:00Z"}`)
		},
	} {
		r := newRig(t, withJudge(func(sdk.Task, sdk.Result) sdk.Verdict { return sdk.Verdict{Score: 1} }))
		go r.Run(t.Context())
		d := r.ask(`"candidates": ["a"]`)
		around(r, func() { r.report(d, result) })
		go r.RunJudges(t.Context())
		r.report(r.ask(`"candidates": ["b"]`), result+`, "wait": true`) // it is judged after the first
		if r.jobs.Ledger.Settled(t.Context(), "default"); r.observations("a") != 0 || r.observations("b") != 1 {
			t.Errorf("%s: learned %+v", name, r.beliefs(contract.BeliefQuery{}))
		}
	}
}

func TestARetractedResultIsJudgedAnew(t *testing.T) {
	calls := 0.0
	r := newRig(t, withJudge(func(sdk.Task, sdk.Result) sdk.Verdict { calls++; return sdk.Verdict{Score: calls / 4} }))
	go r.Run(t.Context())
	go r.RunJudges(t.Context())
	const result = `"result": {"text": "done"}, "wait": true`
	d := r.ask(`"candidates": ["a"]`)
	do(r, r.Retract, `{"ids": [%q]}`, r.report(d, result).ID)
	if again, repeat := r.report(d, result), r.report(d, result); *again.Score != 0.5 || again.Duplicate || !repeat.Duplicate || r.observations("a") != 1 {
		t.Errorf("got %+v and then %+v", again, repeat)
	}
}

func TestAJudgeSeesTheWholeTaskAndMayAbstainOrBlame(t *testing.T) {
	text := strings.Repeat("long ", 2000)
	r := newRig(t, withJudge(func(task sdk.Task, result sdk.Result) sdk.Verdict {
		if task.Text != text || task.Metadata["ticket"] != "7" || task.Metadata["dump"] != nil || result.Transcript[0].Content != "hello" {
			t.Errorf("the judge saw %.200v and %v", task, result)
		}
		return sdk.Verdict{Abstained: result.Text == "unclear", AtFault: "b"}
	}))
	go r.RunJudges(t.Context())
	ask := func(agent string) contract.Decision {
		return do(r, r.Handoff, `{"task": {"text": %q, "metadata": {"ticket": "7", "dump": %q}}, "session": "s", "candidates": [%q]}`, text, strings.Repeat("x", 1<<20), agent)
	}
	const result = `"wait": true, "result": {"transcript": [{"role": "user", "content": "hello"}], "text": `
	d := ask("a")
	r.report(d, result+`"unclear"}, "cost": 3`)
	if got := r.recorded(d); got.State != contract.JobFinished || *got.Cost != 3 || got.Judging.State != contract.JudgingAbstained || len(got.Outcomes) != 0 {
		t.Errorf("got %+v", got)
	}
	ask("b")
	if do(r, r.Outcome, `{"session": "s", %s"wrong"}}`, result); r.observations("a") != 0 || r.observations("b") != 1 {
		t.Errorf("learned %+v", r.beliefs(contract.BeliefQuery{}))
	}
}

func TestAVerdictFallsWithTheOutcomesThatItRestedOn(t *testing.T) {
	r := newRig(t)
	go r.Run(t.Context())
	r.teach("other", 30, 0)
	r.teach("a", 10, 10)
	d := r.ask(`"candidates": ["a", "other"]`)
	if got := r.report(d, `"agent": "a", "success": false`).Credits[0]; got.BetterAgent != "other" {
		t.Fatalf("got %+v", got)
	}
	do(r, r.Retract, `{"agent": "other", "since": "2020-01-01T00:00:00Z"}`)
	if got := r.recorded(d).Outcomes[0]; got.Verdict != contract.VerdictFailure || got.Probability != 0 {
		t.Errorf("got %+v", got)
	}
	if activity, err := r.Activity(t.Context(), contract.ActivityQuery{}); err != nil || activity.Misdelegations != 0 {
		t.Errorf("got %+v, %v", activity.Work, err)
	}
}

func TestAnAgentThatWasDownIsNotTheBetterOne(t *testing.T) {
	r := newRig(t)
	r.teach("good", 30, 0)
	r.teach("bad", 10, 10)
	d := r.ask(`"candidates": ["good", "bad"]`)
	r.report(d, `"status": "unavailable"`)
	r.clock = r.clock.Add(time.Hour)
	if got := r.report(d, `"agent": "bad", "success": false`).Credits[0]; got.Verdict != contract.VerdictFailure {
		t.Errorf("got %+v", got)
	}
	if page, _ := r.Decisions(t.Context(), contract.DecisionQuery{Agent: "good", Verdict: contract.VerdictFailure}); len(page.Decisions) != 0 {
		t.Errorf("the stand-in's failure was found under the agent that was down: %+v", page)
	}
}

func TestALateOutcomeCountsForTheRevisionOfItsTime(t *testing.T) {
	r := newRig(t)
	start := r.clock
	for _, revision := range []string{"v1", "v2"} {
		r.patch("a", fmt.Sprintf(`{"revision": %q}`, revision))
		r.clock = r.clock.Add(time.Hour)
	}
	for age, want := range map[time.Duration]string{-time.Hour: "v1", 30 * time.Minute: "v1", 90 * time.Minute: "v2"} {
		id := do(r, r.Outcome, `{%s, "agent": "a", "score": 1, "occurred_at": %q}`, codeTask, contract.TimeOf(start.Add(age))).ID
		if stored, err := r.jobs.Ledger.ByID("default", id); err != nil || stored[0].Outcome.Revision != want {
			t.Errorf("at %v got %+v, %v", age, stored[0].Outcome, err)
		}
	}
}

type waitingTagger struct{ called, release chan struct{} }

func (w waitingTagger) Tag(ctx context.Context, _ sdk.Task) (sdk.Tag, error) {
	close(w.called)
	<-w.release
	return sdk.Tag{Skill: "sql", Confidence: 1}, ctx.Err()
}

func TestACallerThatGivesUpDoesNotForceAGuessedTag(t *testing.T) {
	tagger := waitingTagger{make(chan struct{}), make(chan struct{})}
	r := newRig(t, func(_ *Settings, o *Options) { o.Tagger = tagger })
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-tagger.called; cancel(); close(tagger.release) }()
	receipt, err := r.Outcome(ctx, contract.Outcome{Agent: "a", Task: &contract.Task{Text: "hello"}, Success: new(true)})
	if err != nil || receipt.Credits[0].Skill != "sql" || len(receipt.Credits[0].Context) != 0 {
		t.Errorf("got %+v, %v", receipt, err)
	}
}

func TestATasksEntryIsNotOpenOnAPeer(t *testing.T) {
	inFleet := func(_ *Settings, o *Options) { o.Fleet = true }
	a, b := newRig(t, inFleet), newRig(t, inFleet)
	a.Subscribe(notify.Subscriber{Decision: func(e *history.Entry) {
		var shared SharedDecision
		data, err := json.Marshal(SharedDecision{Decision: e})
		if err := errors.Join(err, json.Unmarshal(data, &shared), b.Member().Remember(shared)); err != nil {
			t.Error(err)
		}
	}})
	do(a, a.Delegate, `{%s, "candidates": ["x"]}`, codeTask)
	if open, _ := b.jobs.Open.Totals(b.clock); open != 1 {
		t.Errorf("%d decisions are open, want the one subtask's", open)
	}
}
