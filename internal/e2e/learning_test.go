package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// lessons sums up what a sidecar has learned beside its beliefs.
type lessons struct {
	// Desk is where triage would send a request, and Confidence how sure it is.
	Desk       string
	Confidence float64
	// Retries counts second attempts, Sessions those with a score in the lift, and
	// Plans the first attempts of a backbone, alone or as a team.
	Retries, Sessions, Plans int
	// Value is the value of a success that the budget allows.
	Value float64
}

const (
	desks    = `"from": "triage", "specialists": ["cards", "cash"]`
	teamTask = `"task": {"text": "Debug this Python function", "skill": "code", "context": {}}, "backbone": "m"`
)

func lessonsOf(t *testing.T, s *testkit.Sidecar) (l lessons) {
	t.Helper()
	if d := handoff(t, s, `{"task": {"text": "the atm kept my notes"}, "dry_run": true, `+desks+`}`); d.Triage != nil {
		l.Desk, l.Confidence = d.Triage.Agent, d.Triage.Confidence
	}
	if a := testkit.As[contract.Activity](t, http.StatusOK, s.Call(t, "GET /v1/activity", "")); a.Escalation != nil {
		l.Retries = a.Escalation.Later.Outcomes
	}
	lift := testkit.As[contract.Lift](t, http.StatusOK, s.Call(t, "GET /v1/lift", ""))
	l.Sessions = lift.Routed.Scored + lift.Control.Scored
	for _, c := range testkit.As[contract.Team](t, http.StatusOK, s.Call(t, "POST /v1/teams", `{`+teamTask+`}`)).Candidates {
		l.Plans += c.Observations
	}
	l.Value = handoff(t, s, `{`+codeTask+`, "session": "0", "candidates": ["a", "b"], "dry_run": true}`).SuccessValue
	return l
}

func awaitLessons(t *testing.T, when string, want lessons, all ...*testkit.Sidecar) {
	t.Helper()
	var got lessons
	defer func() {
		if got != want {
			t.Logf("got %+v, want %+v", got, want)
		}
	}()
	for _, s := range all {
		testkit.Eventually(t, "the lessons "+when, func() bool { got = lessonsOf(t, s); return got == want })
	}
}

// teachLessons plays rounds of triage, of two attempts and of a team. It returns
// the outcomes' ids, and how many second attempts were made.
func teachLessons(t *testing.T, call transport, rounds int) (ids []string, retries int) {
	t.Helper()
	report := func(format string, args ...any) {
		ids = append(ids, fmt.Sprint("outcome-", len(ids)))
		if a := call(t, "POST /v1/outcomes", fmt.Sprintf(`{"id": %q, %s}`, ids[len(ids)-1], fmt.Sprintf(format, args...))); a.Status >= 300 {
			t.Fatalf("got %s", a.Body)
		}
	}
	ask := func(format string, args ...any) contract.Decision {
		return testkit.As[contract.Decision](t, http.StatusOK, call(t, "POST /v1/handoffs", fmt.Sprintf(format, args...)))
	}
	for n := range rounds {
		for _, request := range [][2]string{{"cards", "my card and pin expired"}, {"cash", "the atm kept my notes"}} {
			report(`"task": {"text": "%s on day %d"}, "agent": %q, "status": "finished", %s`, request[1], n, request[0], desks)
		}
		first := ask(`{%s, "session": "%d", "candidates": ["a", "b"], "proposed": "a", "attempts": 2}`, codeTask, n)
		report(`"decision_id": %q, "success": %v, "cost": 2`, first.ID, n%2 == 1)
		if n%2 == 0 {
			if second := ask(`{"after": %q}`, first.ID); second.Agent != nil && len(second.Failed) > 0 {
				report(`"decision_id": %q, "success": true, "cost": 2`, second.ID)
				retries++
			}
		}
		team := testkit.As[contract.Team](t, http.StatusOK, call(t, "POST /v1/teams", `{`+teamTask+`}`))
		report(`"decision_id": %q, "success": true`, team.ID)
	}
	return ids, retries
}

func TestTriageAttemptsTheRolloutAndTeamsAreSharedKeptMovedAndTakenBack(t *testing.T) {
	t.Parallel()
	const rounds = 16
	a := testkit.Start(t, testkit.Serve{Args: []string{"--fleet", "--nats", "embedded"}, Env: []string{"CADMAS_NATS_LISTEN=127.0.0.1:0"}})
	member := testkit.Serve{Data: t.TempDir(), Args: []string{"--fleet", "--nats", a.EmbeddedNATS()}}
	b := testkit.Start(t, member)
	a.Call(t, "PUT /v1/namespaces/default", `{"share": 0.8, "budget": {"per_task": 1}}`)
	testkit.Eventually(t, "the share", func() bool {
		return *testkit.As[contract.Namespace](t, http.StatusOK, b.Call(t, "GET /v1/namespaces/default", "")).Share == 0.8
	})
	nothing := lessonsOf(t, a)

	// The queue group gives each request to either sidecar.
	ids, retries := teachLessons(t, overNATS(a, connect(t, a.EmbeddedNATS())), rounds)
	var learned lessons
	defer func() { t.Logf("the fleet learned %+v, with %d retries", learned, retries) }()
	testkit.Eventually(t, "both to learn all of it", func() bool {
		a.Call(t, "PUT /v1/agents/a", `{"skills": ["code"]}`) // which has the other refold without its pause
		learned = lessonsOf(t, b)
		return learned.Retries == retries && learned.Sessions == rounds && learned.Plans == rounds && learned == lessonsOf(t, a)
	})
	stop(t, b)
	b = testkit.Start(t, member)
	if learned.Desk != "cash" || learned.Value == 0 || retries == 0 {
		t.Fatal("a part learned nothing")
	}
	awaitLessons(t, "after a restart", learned, b)

	alone := testkit.Start(t, testkit.Serve{})
	testkit.As[contract.Imported](t, http.StatusOK, alone.Call(t, "POST /v1/import", string(b.Call(t, "GET /v1/export", "").Body)))
	awaitLessons(t, "after an import", learned, alone)
	operate(t, alone, []string{"reset", "--all"})
	awaitLessons(t, "after a reset", nothing, alone)

	operate(t, b, append([]string{"retract"}, ids...))
	awaitLessons(t, "after a retraction", nothing, a, b)
}
