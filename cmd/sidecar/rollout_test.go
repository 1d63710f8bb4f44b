package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

func TestRolloutChangesOnlyWhatItIsGiven(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	for _, step := range []struct{ flags, want string }{
		{"", "not been used so far.*Every session is routed.*no budget"},
		{"--mode shadow --share 0.07", "shadow mode.*With --mode live, 7% would be"},
		{"--mode live --budget 0.002", `7% of the sessions.*guard is on.*budget is 0\.002`},
		{"--guard=false", `7% of the sessions.*guard is off.*budget is 0\.002`},
		{"--budget 0 --share 0", "the share is 0.*no budget"},
		{"--json", `"share": 0,.*"guard": false`},
	} {
		printsThat(t, step.want, append([]string{"rollout", "--url", url}, strings.Fields(step.flags)...)...)
	}
	for flags, want := range map[string]string{
		"rollout --share 10": "share is 10", "rollout --share NaN": "share is NaN", "rollout --budget -1": "use a positive cost",
		"rollout --mode on": "use live or shadow", "lift --success-value -1": "--success-value", "lift --html notes.txt": "would overwrite",
	} {
		if out, err := testkit.Run(t, append(strings.Fields(flags), "--url", url)...); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s: want %q in %q", flags, want, out)
		}
	}
}

func TestLiftEndsInItsVerdictAndTheGuardSaysWhy(t *testing.T) {
	const namespace = "<b>shop"
	first := testkit.Start(t, testkit.Serve{})
	in := func(s *testkit.Sidecar, args ...string) []string {
		return append(args, "--url", s.URL, "-n", namespace)
	}
	printsThat(t, "name.\nThere are no two groups to compare; go live, and set a share between 0 and 1.\n$", in(first, "lift")...)
	printsThat(t, "50% of the sessions", in(first, "rollout", "--share", "0.5")...)

	// The routed sessions succeed, at ten times the cost of the others, which fail.
	api := client.New(first.URL, "")
	defer api.Close()
	play := func(session int, successValue *float64) {
		d, err := api.Handoff(t.Context(), contract.Handoff{
			Namespace: namespace, Task: &contract.Task{Skill: "code"}, Candidates: []string{"a", "b"}, Proposed: "a",
			Session: fmt.Sprint(session), SuccessValue: successValue,
		})
		outcome := contract.Outcome{Namespace: namespace, DecisionID: d.ID, Success: new(false), Cost: new(1.0)}
		if d.Group == core.Routed {
			outcome.Success, outcome.Cost = new(true), new(10.0)
		}
		if err == nil {
			_, err = api.Outcome(t.Context(), outcome)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	for session := range 80 {
		if play(session, nil); session == 10 {
			printsThat(t, `too few sessions.*about \d+ more sessions are needed.\n$`, in(first, "lift")...)
		}
	}
	page := filepath.Join(t.TempDir(), "lift.html")
	printsThat(t, `success +100.0% +0.0% +\+100.0 points \[.*cost +10 +1 +\+9 \[.*\nRouting is better, by 100.0 points[^\n]*\n$`, in(first, "lift", "--html", page)...)
	html, err := os.ReadFile(page)
	if text := string(html); err != nil || !strings.Contains(text, "Routing is better") || !strings.Contains(text, "&lt;b&gt;shop") || strings.Contains(text, namespace) {
		t.Errorf("error %v, and the page is\n%s", err, html)
	}
	for session := 80; session < 1500; session++ { // a difference in cost takes longer to be sure of
		play(session, nil)
	}
	printsThat(t, "Routing is worse, by at least 100.0 points of success, net of cost", in(first, "lift", "--success-value", "1")...)

	play(1500, new(1.0))
	if err := first.Stop(); err != nil {
		t.Fatal(err)
	}
	second := testkit.Start(t, testkit.Serve{Data: first.Data})
	printsThat(t, "shadow mode.*The guard put it there. Routing was worse.*--mode live", in(second, "rollout")...)
	var lift contract.Lift
	out, err := testkit.Run(t, in(second, "lift", "--json")...)
	if err != nil || json.Unmarshal([]byte(out), &lift) != nil || lift.Verdict != core.LiftWorse || !lift.Ended || lift.Routed.Sessions+lift.Control.Sessions != 1501 {
		t.Errorf("after a restart got %s, error %v", out, err)
	}
}

func TestAMistypedFlagGetsAdvice(t *testing.T) {
	wantOutput(t, `did you mean "--share"?`, "rollout", "--shar", "1")
	wantOutput(t, "from 0 to 1", "rollout", "--share", "10%")
}
