package service

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
)

// observe records a handoff of the session "chat" that the framework has made.
func (r *rig) observe(from, to, more string) contract.Decision {
	r.t.Helper()
	return r.ask(fmt.Sprintf(`"observed": true, "session": "chat", "from": %q, "proposed": %q%s`, from, to, more))
}

// wrongTurns lists the session's wrong turns, each as from>agent>better.
func (r *rig) wrongTurns() (found []string) {
	r.t.Helper()
	page, err := r.Decisions(r.t.Context(), contract.DecisionQuery{Cause: contract.CauseWrongSpecialist})
	if err != nil {
		r.t.Fatal(err)
	}
	for _, d := range slices.Backward(page.Decisions) {
		found = append(found, d.From+">"+d.Chosen()+">"+d.Outcomes[0].BetterAgent)
	}
	return found
}

func TestAWrongTurnNamesItsCauseAndSparesTheAgent(t *testing.T) {
	r := newRig(t)
	wrong := r.observe("triage", "modification", "")
	r.report(wrong, `"status": "passed", "cost": 2, "latency_ms": 100`)
	r.report(r.observe("modification", "change", ""), `"status": "passed", "cost": 3, "latency_ms": 50`)
	r.report(r.observe("change", "triage", ""), `"status": "passed", "cost": 7`)
	last := r.observe("triage", "baggage", "")
	for range 2 {
		r.report(last, `"status": "finished"`)
	}
	do(r, r.Outcome, `{"session": "chat", "success": true}`)

	record := r.recorded(wrong)
	if got := r.wrongTurns(); !slices.Equal(got, []string{"triage>modification>baggage"}) || len(record.Outcomes) != 1 {
		t.Fatalf("got %v, and %+v", got, record)
	}
	if o := record.Outcomes[0]; o.Resolver != "baggage" || *o.WastedCost != 2+3+7 || *o.WastedMS != 150 || o.Learned ||
		!strings.Contains(strings.Join(record.Explanation, " "), "It should have gone to baggage.") {
		t.Errorf("got %+v", record)
	}
	if got := r.beliefs(contract.BeliefQuery{}); len(got) != 1 || got[0].Agent != "baggage" {
		t.Errorf("learned %+v", got)
	}
	routes, err := r.Routes(t.Context(), contract.RouteQuery{})
	if err != nil || len(routes.Routes) != 4 || len(routes.WrongTurns) != 1 || routes.WrongTurns[0].Examples[0].ID != wrong.ID {
		t.Errorf("got %+v, %v", routes, err)
	}
}

func TestWhichPathsHaveAWrongTurn(t *testing.T) {
	for name, c := range map[string]struct {
		// Each step is an agent and how its job ended.
		steps string
		want  []string
	}{
		"the right desk":                 {"refunds:finished", nil},
		"a new topic":                    {"sales:finished triage:passed refunds:finished", nil},
		"work before the hand-back":      {"sales:working triage:passed refunds:finished", nil},
		"nothing is known of the middle": {"sales: triage: refunds:finished", nil},
		"nobody has resolved it":         {"sales:passed triage:passed refunds:working", nil},
		"a hop that triage could skip":   {"sales:passed refunds:finished", []string{"triage>sales>refunds"}},
		"a job that was cancelled":       {"sales:cancelled triage:passed refunds:finished", []string{"triage>sales>refunds"}},
		"a planner tries the next agent": {"sales:passed triage:finished refunds:finished", []string{"triage>sales>refunds"}},
	} {
		r := newRig(t)
		from, previous := "triage", ""
		for step := range strings.FieldsSeq(c.steps) {
			agent, status, _ := strings.Cut(step, ":")
			d := r.observe(from, agent, fmt.Sprintf(`, "specialists": ["sales", "refunds"], "previous": %q`, previous))
			if from, previous = agent, d.ID; status != "" {
				r.report(d, `"status": "`+status+`"`)
			}
		}
		if got := r.wrongTurns(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAMemberThatPassesItsOwnJobToAPeerHasHandedItBack(t *testing.T) {
	r := newRig(t)
	first := r.ask(`"session": "chat", "from": "triage", "candidates": ["a", "b"], "proposed": "a"`)
	r.report(first, `"status": "passed"`)
	r.report(r.observe("a", "triage", ""), `"status": "passed"`)
	r.report(r.ask(`"session": "chat", "from": "triage", "candidates": ["a", "b"], "exclude": ["a"]`), `"success": true`)
	if got := r.recorded(first).Outcomes; len(got) != 1 || got[0].Cause != contract.CauseHandedBack || r.observations("a") != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAHandBackStaysOneIfThePlannerSpeaksBeforeThePeerResolvesIt(t *testing.T) {
	r := newRig(t)
	first := r.ask(`"session": "chat", "from": "planner", "candidates": ["a", "b"], "proposed": "a"`)
	r.report(first, `"status": "declined"`)
	back := r.observe("a", "planner", "")
	r.report(back, `"status": "finished"`)
	r.report(r.ask(`"session": "chat", "from": "planner", "candidates": ["a", "b"], "exclude": ["a"], "previous": "`+back.ID+`"`), `"success": true`)
	if got := r.recorded(first).Outcomes; len(got) != 1 || got[0].Cause != contract.CauseHandedBack || got[0].BetterAgent != "b" {
		t.Errorf("got %+v", got)
	}
}

func TestAHandBackIsNoWrongTurnEvenIfThePlannerThenAnswersItself(t *testing.T) {
	r := newRig(t)
	first := r.ask(`"session": "chat", "from": "planner", "candidates": ["a", "b"], "proposed": "a", "previous": "` + r.observe("", "planner", "").ID + `"`)
	r.report(first, `"status": "declined"`)
	r.report(r.observe("a", "planner", ""), `"status": "finished"`)
	if got := r.recorded(first).Outcomes; len(got) != 1 || got[0].Cause != contract.CauseHandedBack {
		t.Errorf("got %+v", got)
	}
}

func TestASupervisorThatHasTheLastWordStillTeachesTriage(t *testing.T) {
	r := newRig(t)
	const observed = `{"task": {"text": "What does it cost?"}, "observed": true, "session": "chat", "from": %q, "proposed": %q, %s}`
	first := do(r, r.Handoff, observed, "supervisor", "sales", `"specialists": ["sales", "refunds"]`)
	r.report(first, `"status": "finished"`)
	r.report(do(r, r.Handoff, observed, "sales", "supervisor", `"previous": "`+first.ID+`"`), `"status": "finished"`)
	go r.jobs.Ledger.Run(t.Context())
	if got := r.settled().Triage; got == nil || got.Total.Requests != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestAJobIsResumedUntilItEndsAndKeepsItsCost(t *testing.T) {
	r := newRig(t)
	const pool = `"session": "chat", "resume": true, "candidates": ["a", "b"], "proposed": "a"`
	first := r.ask(pool)
	r.report(first, `"agent": "b", "cost": 1`)
	if again := r.ask(pool); again.ID != first.ID || !again.Resumed || again.Chosen() != "b" {
		t.Fatalf("got %+v", again)
	}
	for range 2 {
		r.report(first, `"id": "second turn", "status": "finished", "cost": 2`)
	}
	if next := r.ask(pool); next.ID == first.ID || next.Resumed {
		t.Errorf("a finished job was resumed: %+v", next)
	}
	r.report(first, `"success": true`)
	if got := r.recorded(first).Outcomes; len(got) != 1 || got[0].Agent != "b" || *got[0].Cost != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestLateFeedbackGoesToTheJobsThatDidTheWork(t *testing.T) {
	r := newRig(t)
	ask := func(text, agent string) contract.Decision {
		d := do(r, r.Handoff, `{"task": {"text": %q, "skill": "code", "context": {}}, "session": "chat", "candidates": ["a", "b", "c", "d"]}`, text)
		r.report(d, fmt.Sprintf(`"agent": %q, "cost": 1`, agent))
		return d
	}
	declined := ask("one", "a")
	r.report(declined, `"status": "declined"`)
	ask("two", "b") // which c then has to redo
	ask("two", "c")
	judged := ask("three", "d")
	r.report(judged, `"score": 0.25, "source": "judge"`)

	const thumbsUp = `{"session": "chat", "success": true, "source": "human"}`
	var credited []string
	for _, c := range do(r, r.Outcome, thumbsUp).Credits {
		credited = append(credited, c.Agent)
	}
	if !slices.Equal(credited, []string{"c", "d"}) || !do(r, r.Outcome, thumbsUp).Duplicate {
		t.Errorf("credited %v", credited)
	}
	if _, err := try(r, r.Outcome, `{"session": "chat", "agent": "d", "success": false, "source": "human"}`); !contract.OutcomeConflict.Is(err) {
		t.Errorf("a second verdict from one source gave %v", err)
	}
	if _, err := try(r, r.Outcome, `{"session": "other", "success": false}`); !contract.DecisionNotFound.Is(err) {
		t.Errorf("an unknown session gave %v", err)
	}
	if got := do(r, r.Outcome, `{"decision_ids": [%q, %q], "success": true}`, declined.ID, ask("four", "b").ID); len(got.Credits) != 1 {
		t.Errorf("a batch with a closed job gave %+v", got)
	}
}

func TestTheHighestSourceCountsOnceInAnyOrder(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	sources, scores := []string{"judge", "program", "human"}, []float64{0.25, 0.5, 1}
	r := newRig(t)
	go r.Run(t.Context())
	const jobs = 30
	want := 1.0 // the prior's share of alpha
	for range jobs {
		d, given := r.ask(`"candidates": ["a"]`), rng.Perm(3)[:1+rng.IntN(3)]
		r.report(d, `"cost": 4`)
		for _, i := range given {
			r.report(d, fmt.Sprintf(`"source": %q, "score": %v`, sources[i], scores[i]))
		}
		want += scores[slices.Max(given)]
		for _, o := range r.recorded(d).Outcomes {
			if o.Replaced == (string(o.Source) == sources[slices.Max(given)]) || *o.Cost != 4 {
				t.Fatalf("of the sources %v, got %+v", given, o)
			}
		}
	}
	r.jobs.Ledger.Settled(t.Context(), "default")
	if got := r.beliefs(contract.BeliefQuery{})[0]; got.Observations != jobs || !near(got.Alpha, want) {
		t.Errorf("got %+v, want an alpha of %v", got, want)
	}
}

func TestAnObservedHandoffTakesItsIDAndTimeFromTheCaller(t *testing.T) {
	r := newRig(t)
	then := r.clock.Add(-time.Hour)
	id := idAt(then)
	for range 2 {
		if d := r.observe("", "triage", `, "id": "`+id+`"`); d.ID != id || !d.Time.Equal(then) || d.Reason != contract.Observed {
			t.Errorf("got %+v", d)
		}
	}
	recent := r.observe("triage", "sales", "")
	middle := contract.TimeOf(then.Add(time.Minute))
	for want, q := range map[string]contract.DecisionQuery{id: {Until: middle}, recent.ID: {Since: middle}} {
		if page, err := r.Decisions(t.Context(), q); err != nil || len(page.Decisions) != 1 || page.Decisions[0].ID != want {
			t.Errorf("%+v found %+v, %v", q, page, err)
		}
	}
}
