package service

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/query"
)

// stepsOfScript reads steps such as "user:text", "triage>sales", "sales.tool" and "sales.reply".
func stepsOfScript(script ...string) (steps []contract.ConversationStep) {
	for _, word := range script {
		var step contract.ConversationStep
		if text, ok := strings.CutPrefix(word, "user:"); ok {
			step.Type, step.Text = "user", text
		} else if from, to, ok := strings.Cut(word, ">"); ok {
			step.Type, step.Agent, step.To = "handoff", from, to
		} else {
			agent, kind, _ := strings.Cut(word, ".")
			_ = json.Unmarshal(fmt.Appendf(nil, `{"type": %q, "agent": %q}`, kind, agent), &step)
		}
		steps = append(steps, step)
	}
	return steps
}

var (
	bounce = []string{"user:I want my money back", "triage>sales", "sales>triage", "triage>refunds"}
	refund = []string{"refunds.tool", "refunds.reply"}
)

func (r *rig) send(session string, steps []contract.ConversationStep) int {
	r.t.Helper()
	r.clock = r.clock.Add(time.Second)
	receipt, err := r.Steps(r.t.Context(), contract.Steps{Session: session, Specialists: []string{"sales", "refunds"}, Steps: steps})
	if err != nil {
		r.t.Fatal(err)
	}
	return receipt.Stored
}

func (r *rig) play(script ...string) { r.send("chat", stepsOfScript(script...)) }

func (r *rig) search(q contract.DecisionQuery) []contract.Record {
	r.t.Helper()
	page, err := r.Decisions(r.t.Context(), q)
	if err != nil {
		r.t.Fatal(err)
	}
	return page.Decisions
}

// settled returns the activity once the fold shows all that was replaced. The service must be running.
func (r *rig) settled() contract.Activity {
	r.t.Helper()
	r.jobs.Ledger.Settled(r.t.Context(), "default")
	activity, err := r.Activity(r.t.Context(), contract.ActivityQuery{})
	if err != nil {
		r.t.Fatal(err)
	}
	return activity
}

// running returns a rig whose ledger refolds, and whose clock only the test reads or moves.
func running(t *testing.T) *rig {
	r := newRig(t, func(_ *Settings, opts *Options) { opts.Now = nil })
	go r.jobs.Ledger.Run(t.Context())
	return r
}

func TestStepsShowAWrongTurnWithWhatItWasted(t *testing.T) {
	r := newRig(t)
	steps := stepsOfScript(slices.Concat(bounce, refund)...)
	steps[2].Cost, steps[2].Tokens, steps[4].Cost, steps[5].Cost = new(2.0), new(300.0), new(5.0), new(6.0)
	steps[5].Text = "the agent's own words"
	r.send("chat", steps)
	found := r.search(contract.DecisionQuery{Verdict: contract.VerdictMisdelegation})
	if len(found) != 1 || found[0].From != "triage" || found[0].Chosen() != "sales" || found[0].State != contract.JobPassed {
		t.Fatalf("got %+v", found)
	}
	if o := found[0].Outcomes[0]; o.BetterAgent != "refunds" || o.Why != "no_work" || *o.WastedCost != 2 || *o.WastedTokens != 300 {
		t.Errorf("got %+v", o)
	}
	credits := do(r, r.Outcome, `{"session": "chat", "success": true}`).Credits
	if job := r.search(contract.DecisionQuery{Agent: "refunds"}); len(credits) != 1 || credits[0].Agent != "refunds" || *job[0].Cost != 11 || *found[0].Cost != 2 {
		t.Errorf("credited %+v for %+v", credits, job)
	}
	session, err := r.Session(t.Context(), "", "chat")
	if err != nil || len(session.Steps) != 6 || session.Steps[1].DecisionID != found[0].ID || session.Steps[5].Text != "" {
		t.Errorf("got %+v, %v", session, err)
	}
}

func TestAnErrorIsAFailureOnlyIfItEndsTheAgentsOwnJob(t *testing.T) {
	broken := []string{"user:I want my money back", "triage>refunds", "refunds.error"}
	failures := func(r *rig) (n int) {
		for _, o := range r.search(contract.DecisionQuery{Agent: "refunds"})[0].Outcomes {
			if o.Score != nil && *o.Score == 0 && !o.Retracted {
				n++
			}
		}
		return n
	}
	for name, batches := range map[string][][]string{"at once": {slices.Concat(broken, refund)}, "step by step": {broken, refund}} {
		r := newRig(t)
		for _, script := range batches {
			r.play(script...)
		}
		if credits := do(r, r.Outcome, `{"session": "chat", "success": true}`).Credits; len(credits) != 1 || failures(r) != 0 {
			t.Errorf("%s: a job that recovered has %d failures, and the verdict credited %+v", name, failures(r), credits)
		}
	}
	r := newRig(t)
	if r.play(broken...); failures(r) != 1 {
		t.Errorf("a job that broke off has %d failures", failures(r))
	}
	do(r, r.Review, `{"decision_id": %q, "agent": "sales"}`, r.search(contract.DecisionQuery{})[0].ID)
	if failures(r) != 0 {
		t.Error("a wrong turn still counts as a failure")
	}
}

func TestAVerdictOnAMistypedAgentIsRefused(t *testing.T) {
	r := newRig(t)
	r.play(slices.Concat(bounce, refund)...)
	_, err := r.Outcome(t.Context(), contract.Outcome{Session: "chat", Agent: "refnds", Success: new(false)})
	if !contract.NotACandidate.Is(err) || !strings.Contains(err.Error(), `"refunds"`) {
		t.Errorf("got %v", err)
	}
}

func TestTheLiftCountsWhatWasSpentBeforeTheFirstHandoff(t *testing.T) {
	r := newRig(t)
	if _, err := r.PutNamespace(t.Context(), "default", contract.Namespace{Share: new(0.5)}); err != nil {
		t.Fatal(err)
	}
	for _, script := range [][]string{{"user:Hello", "triage.reply"}, {"user:I want my money back", "triage>refunds"}, refund} {
		steps := stepsOfScript(script...)
		steps[1].Cost = new(1.0)
		r.send("chat", steps)
	}
	do(r, r.Outcome, `{"session": "chat", "success": true}`)
	lift := do(r, r.Lift, `{}`)
	if cost := cmp.Or(lift.Routed.Cost, lift.Control.Cost); cost == nil || *cost != 3 {
		t.Errorf("the one request that was handed off cost 3, and the lift has %+v", lift)
	}
}

func TestEachOfSeventyRequestsInOneSessionCounts(t *testing.T) {
	bySteps, byHandoffs := newRig(t), newRig(t)
	for i := range 70 {
		text := fmt.Sprint("refund order ", i)
		bySteps.play(slices.Concat([]string{"user:" + text}, bounce[1:], refund)...)
		var last contract.Decision
		for _, hop := range [][2]string{{"triage", "sales"}, {"sales", "triage"}, {"triage", "refunds"}} {
			last = do(byHandoffs, byHandoffs.Handoff, `{"task": {"text": %q}, "session": "chat", "observed": true, "worked": false,
				"from": %q, "proposed": %q, "specialists": ["sales", "refunds"]}`, text, hop[0], hop[1])
		}
		byHandoffs.report(last, `"status": "finished"`)
	}
	for _, r := range []*rig{bySteps, byHandoffs} {
		activity, _ := r.Activity(t.Context(), contract.ActivityQuery{})
		if got := r.wrongTurns(); len(got) != 70 || activity.Misdelegations != 70 || activity.Triage.Total.TriageWrong != 70 {
			t.Errorf("found %d, and counted %d and %+v", len(got), activity.Misdelegations, activity.Triage)
		}
	}
}

func TestAVerdictFollowsTheReadingWhenLaterStepsChangeIt(t *testing.T) {
	r := running(t)
	r.play("user:I want my money back", "triage>sales", "sales.tool", "sales.reply")
	first := do(r, r.Outcome, `{"session": "chat", "success": true, "source": "human"}`)
	wrong := r.search(contract.DecisionQuery{Agent: "sales"})[0]
	do(r, r.Review, `{"decision_id": %q, "agent": "refunds"}`, wrong.ID)
	if r.settled(); r.observations("sales") != 0 {
		t.Error("the wrong desk kept its credit")
	}
	do(r, r.Review, `{"decision_id": %q, "undo": true}`, wrong.ID)
	if r.settled(); r.observations("sales") != 1 {
		t.Error("the credit did not return")
	}
	do(r, r.Retract, `{"ids": [%q]}`, first.ID)
	r.play("user:Thanks", "sales.reply")
	if r.settled(); r.observations("sales") != 0 {
		t.Error("a retracted verdict still counts")
	}
}

func TestAVerdictThatComesBeforeTheWorkIsKnownReachesWhoDidIt(t *testing.T) {
	r := running(t)
	r.play(bounce[:2]...)
	do(r, r.Outcome, `{"session": "chat", "success": false, "source": "human"}`)
	r.play(slices.Concat(bounce[2:], refund)...)
	r.play("user:And I would like to buy a hive", "refunds>sales", "sales.tool", "sales.reply")
	if r.settled(); r.observations("refunds") != 1 || r.observations("sales") != 0 || len(r.wrongTurns()) != 1 {
		t.Errorf("learned %+v, and found %v", r.beliefs(contract.BeliefQuery{}), r.wrongTurns())
	}
}

func TestAReviewIsFinalUntilItIsUndone(t *testing.T) {
	r := running(t)
	r.play(slices.Concat(bounce, refund)...)
	id := r.search(contract.DecisionQuery{Verdict: contract.VerdictMisdelegation})[0].ID
	dismissed := do(r, r.Review, `{"decision_id": %q, "agent": "sales"}`, id)
	if len(dismissed.Outcomes) != 0 || *dismissed.Review.Agent != "sales" || dismissed.Review.Found.BetterAgent != "refunds" {
		t.Errorf("got %+v", dismissed)
	}
	r.watcher.ForgetAll()
	r.play("user:Thanks", "refunds.reply")
	do(r, r.Outcome, `{"session": "chat", "success": true}`)
	var export bytes.Buffer
	imported := running(t)
	if err := r.Export(t.Context(), &export, ""); err != nil {
		t.Fatal(err)
	}
	if _, err := imported.Import(t.Context(), &export, contract.ImportQuery{}); err != nil {
		t.Fatal(err)
	}
	for _, a := range []contract.Activity{r.settled(), imported.settled()} {
		if a.Misdelegations != 0 || a.Triage.Total.TriageWrong != 0 || len(r.wrongTurns()) != 0 {
			t.Errorf("it came back: %d, %+v, %v", a.Misdelegations, a.Triage, r.wrongTurns())
		}
	}
	if nobody := do(r, r.Review, `{"decision_id": %q, "agent": null}`, id); nobody.Review.Agent != nil || nobody.Outcomes[0].BetterAgent != "" {
		t.Errorf("got %+v", nobody)
	}
	do(r, r.Review, `{"decision_id": %q, "undo": true}`, id)
	if a := r.settled(); a.Misdelegations != 1 || a.Triage.Total.TriageWrong != 1 || !slices.Equal(r.wrongTurns(), []string{"triage>sales>refunds"}) {
		t.Errorf("after undoing got %d, %+v, %v", a.Misdelegations, a.Triage, r.wrongTurns())
	}
	for body, want := range map[string]contract.Code{`"agent": "refnuds"`: contract.NotACandidate, `"undo": false`: contract.InvalidField} {
		if _, err := try(r, r.Review, `{"decision_id": %q, %s}`, id, body); !want.Is(err) {
			t.Errorf("%s gave %v", body, err)
		}
	}
}

// clockOffsets are those of two hosts.
var clockOffsets = map[string][2]time.Duration{"six minutes ahead": {6 * time.Minute, 6 * time.Minute}, "one host behind": {0, -30 * time.Second}}

func TestStepsFromClocksThatDifferKeepTheirOrder(t *testing.T) {
	for name, offsets := range clockOffsets {
		r := newRig(t)
		for host, script := range [][]string{bounce[:2], slices.Concat(bounce[2:], refund)} {
			r.clock = r.clock.Add(time.Second)
			now, steps := r.clock.Add(offsets[host]), stepsOfScript(script...)
			for i := range steps {
				steps[i].Time = contract.TimeOf(now.Add(time.Duration(i-10) * time.Millisecond))
			}
			for range 2 {
				if _, err := r.Steps(t.Context(), contract.Steps{Session: "chat", Steps: steps, SentAt: contract.TimeOf(now)}); err != nil {
					t.Fatal(err)
				}
			}
		}
		if got := r.wrongTurns(); !slices.Equal(got, []string{"triage>sales>refunds"}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestHandoffsFromClocksThatDifferKeepTheirOrder(t *testing.T) {
	for name, offsets := range clockOffsets {
		r := newRig(t)
		var last contract.Decision
		var now time.Time
		for i, hop := range [][2]string{{"triage", "sales"}, {"sales", "triage"}, {"triage", "refunds"}} {
			r.clock = r.clock.Add(time.Second)
			now = r.clock.Add(offsets[i%2])
			last = r.observe(hop[0], hop[1], fmt.Sprintf(`, "worked": false, "id": %q`, idAt(now)))
		}
		r.report(last, fmt.Sprintf(`"status": "finished", "occurred_at": %q`, contract.TimeOf(now)))
		if got := r.wrongTurns(); !slices.Equal(got, []string{"triage>sales>refunds"}) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAPoolsOutcomeThatOvertakesItsStepsTeachesTriageNothing(t *testing.T) {
	r := newRig(t)
	const asked = `{"task": {"text": "I want my money back"}, "session": "chat", "from": "triage", %s}`
	do(r, r.Handoff, asked, `"specialists": ["sales", "refunds (pool)"], "proposed": "refunds (pool)"`)
	r.report(do(r, r.Handoff, asked, `"candidates": ["ada", "bo"]`), `"success": true`)
	if activity, err := r.Activity(t.Context(), contract.ActivityQuery{}); err != nil || activity.Triage != nil || activity.Misdelegations != 0 {
		t.Errorf("got %+v, %v", activity, err)
	}
}

func TestOneOffNamesLeaveRoomForRealAgents(t *testing.T) {
	r := newRig(t)
	for i := range 1100 {
		name := fmt.Sprint("helper-", i)
		steps := stepsOfScript(fmt.Sprint("user:odd job ", i), "triage>"+name, name+".tool", name+".reply")
		steps[1].Specialists = []string{name, "refunds"}
		r.send(name, steps)
	}
	r.play(slices.Concat(bounce, refund)...)
	if got := do(r, r.Outcome, `{"session": "chat", "success": true}`).Credits; len(got) != 1 || !got[0].Learned {
		t.Errorf("got %+v", got)
	}
}

func TestAnErrorStepIsAnOutcomeOnce(t *testing.T) {
	r := newRig(t)
	steps := stepsOfScript("user:I want my money back", "triage>refunds", "refunds.error")
	for i := range steps {
		steps[i].ID = fmt.Sprint(i)
	}
	if first, again := r.send("chat", steps), r.send("chat", steps); first != 3 || again != 0 || len(r.search(contract.DecisionQuery{Failed: true})) != 1 {
		t.Errorf("stored %d and %d, and learned %+v", first, again, r.beliefs(contract.BeliefQuery{}))
	}
}

func TestDecliningAnObservedHandoffIsAFailure(t *testing.T) {
	r := newRig(t)
	got := r.report(r.observe("triage", "sales", ""), `"status": "declined"`)
	if got.Status != contract.Declined || *got.Score != 0 || got.Credits[0].Verdict != contract.VerdictMisdelegation {
		t.Errorf("got %+v", got)
	}
}

func TestStepsFromSpansYieldToAnAdapters(t *testing.T) {
	r := running(t)
	traced := contract.Steps{Session: "chat", Traced: true, Steps: stepsOfScript(slices.Concat(bounce, refund)...)}
	for range 2 {
		if _, err := r.Steps(t.Context(), traced); err != nil {
			t.Fatal(err)
		}
		if len(r.search(contract.DecisionQuery{Agent: "refunds"})) != 1 || r.settled().Misdelegations != 1 {
			t.Errorf("got %+v", r.search(contract.DecisionQuery{}))
		}
		if traced.Steps[0].ID == "" {
			r.play(slices.Concat(bounce, refund)...)
			traced.Steps[0].ID = "again"
		}
	}
}

// BenchmarkAVerdictOnASession shows that its time is in proportion to the session's length.
func BenchmarkAVerdictOnASession(b *testing.B) {
	for _, handoffs := range []int{50, 500, 2000} {
		b.Run(fmt.Sprint(handoffs), func(b *testing.B) {
			s, _ := InMemory(DefaultSettings(), Options{})
			for i := 0; b.Loop(); i++ {
				b.StopTimer()
				session := fmt.Sprint(i)
				for h := range handoffs {
					from, to := []string{"a", "b"}[h%2], []string{"b", "a"}[h%2]
					_, _ = s.Handoff(b.Context(), contract.Handoff{Task: &contract.Task{Text: fmt.Sprint("message ", h)}, Session: session, Observed: true, From: from, Proposed: to})
				}
				b.StartTimer()
				if _, err := s.Outcome(b.Context(), contract.Outcome{Session: session, Success: new(true)}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestOnlyANewOrRisingWrongTurnIsASurge(t *testing.T) {
	r := newRig(t)
	play := func(from, until, every int) []query.Surge {
		for i := from; i < until; i++ {
			script := []string{"user:", "triage>refunds"}
			if i%every == 0 {
				script = slices.Concat(script[:1], bounce[1:])
			}
			r.send(fmt.Sprint(i), stepsOfScript(slices.Concat(script, refund)...))
		}
		surges, err := r.Surges("default")
		if err != nil {
			t.Fatal(err)
		}
		return surges
	}
	if fresh := play(0, 60, 20); len(fresh) != 1 || fresh[0].Recent != 3 || fresh[0].Earlier != 0 {
		t.Errorf("at first got %+v", fresh)
	}
	if steady := play(60, 500, 20); steady != nil {
		t.Errorf("at a steady rate got %+v", steady)
	}
	if rising := play(500, 700, 5); len(rising) != 1 || rising[0].Recent != 40 || rising[0].Earlier != 25 {
		t.Errorf("at four times the rate got %+v", rising)
	}
}

func TestAControlGroupsWrongTurnsAreNoSurge(t *testing.T) {
	for share, want := range map[float64]int{0: 0, 1: 1} {
		r := newRig(t)
		if _, err := r.PutNamespace(t.Context(), "default", contract.Namespace{Share: &share}); err != nil {
			t.Fatal(err)
		}
		for i := range 5 {
			r.send(fmt.Sprint(i), stepsOfScript(slices.Concat(bounce, refund)...))
		}
		if got, err := r.Surges("default"); err != nil || len(got) != want {
			t.Errorf("with a share of %v got %v, %v", share, got, err)
		}
	}
}
