package e2e

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

// operate runs a command against a sidecar. It must succeed, and print each of want.
func operate(t *testing.T, s *testkit.Sidecar, args []string, want ...string) {
	t.Helper()
	output, err := testkit.Run(t, append(args, "--url", s.URL)...)
	if wantAll(t, output, want...); err != nil {
		t.Fatalf("%v: %v: %s", args, err, output)
	}
}

func refused(t *testing.T, s *testkit.Sidecar, args []string, want ...string) {
	t.Helper()
	output, err := testkit.Run(t, append(args, "--url", s.URL)...)
	if wantAll(t, output, want...); err == nil {
		t.Errorf("%v: the exit status was 0", args)
	}
}

func TestAnExportMovesTheBeliefsWhileOutcomesFlow(t *testing.T) {
	t.Parallel()
	from, to := testkit.Start(t, testkit.Serve{}), testkit.Start(t, testkit.Serve{})
	from.Call(t, "PUT /v1/agents/a", `{"skills": ["code"], "confidence": 0.8}`)
	teach(t, from, "a", 9, 3)
	outcome(t, from, `{"agent": "客/<b>", "task": {"skill": "code", "context": {"language": "go"}}, "score": 0.3, "cost": 2}`)
	moved, flowed := make(chan struct{}), make(chan error, 1)
	go func() {
		c, o := client.New(from.URL, ""), numbered("")
		o.Namespace = "busy"
		for {
			_, err := c.Outcome(t.Context(), o)
			select {
			case <-moved:
			default:
				if err == nil {
					continue
				}
			}
			flowed <- err
			return
		}
	}()
	testkit.Eventually(t, "outcomes to flow", func() bool { return len(beliefs(t, from, "?namespace=busy")) > 0 })
	acknowledged, file := beliefs(t, from, "?namespace=busy")[0].Observations, filepath.Join(t.TempDir(), "learned.jsonl")
	operate(t, from, []string{"export", file})
	if close(moved); <-flowed != nil {
		t.Error("an outcome was refused during the export")
	}

	operate(t, to, []string{"import", file}, `Imported namespace "default": 2 cells and 1 registered agent.`)
	to.Kill()
	to = testkit.Start(t, testkit.Serve{Data: to.Data})
	if got, want := beliefs(t, to, ""), beliefs(t, from, ""); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got := beliefs(t, to, "?namespace=busy")[0].Observations; got < acknowledged {
		t.Errorf("the export has %d of the %d outcomes before it", got, acknowledged)
	}
	refused(t, to, []string{"import", file}, "has agents or outcomes already")
	operate(t, to, []string{"import", file, "--replace"})
	refused(t, to, []string{"import", testkit.WriteFile(t, "big.csv", strings.Repeat("a,b\n", 1<<19))}, "big.csv: line 1: an export starts with")

	refused(t, from, []string{"export", file, "-n", "defalt"}, `did you mean "default"?`)
	if kept, err := os.ReadFile(file); len(kept) == 0 || err != nil {
		t.Errorf("a failed export spoiled the one before: %v", err)
	}
}

func TestTheBrakeRetractionAndResetFromTheCommandLine(t *testing.T) {
	t.Parallel()
	s := start(t)
	teach(t, s, "a", 5, 0)
	teach(t, s, "b", 0, 3)
	ask := func() string {
		return *handoff(t, s, `{`+codeTask+`, "candidates": ["a", "b"], "proposed": "b"}`).Agent
	}

	operate(t, s, []string{"brake", "pull"}, "is in shadow mode, and learning is off")
	if teach(t, s, "a", 1, 0); ask() != "b" || beliefs(t, s, "?agent=a")[0].Observations != 5 {
		t.Error("the brake does not hold")
	}
	operate(t, s, []string{"rollout", "--mode", "live"}, "is in live mode, and learning is off")
	operate(t, s, []string{"brake", "release"}, "learning is on")
	operate(t, s, []string{"brake", "-n", "defalt"}, "has not been used so far")
	if ask() != "a" {
		t.Error("the brake is not released")
	}

	operate(t, s, []string{"retract", "--agent", "b", "--since", "1d"}, "Retracted 3 outcomes.")
	operate(t, s, []string{"retract", outcome(t, s, "%s", quoted(numbered("wrong"))).ID}, "Retracted 1 outcome.")
	refused(t, s, []string{"retract", "--agent", "a", "--since", "01/02/2026"}, "RFC 3339")

	teach(t, s, "b", 1, 0)
	refused(t, s, []string{"reset"}, "exactly one of agent and all")
	refused(t, s, []string{"reset", "--agent", "nobody"}, `has no agent "nobody"`)
	operate(t, s, []string{"reset", "--agent", "a"}, "Forgot 1 cell.")
	s.Kill()
	s = testkit.Start(t, testkit.Serve{Data: s.Data})
	if left := beliefs(t, s, ""); len(left) != 1 || left[0].Agent != "b" {
		t.Errorf("got %+v", left)
	}
	if got := testkit.As[contract.Forgotten](t, 200, s.Call(t, "POST /v1/resets", `{"all": true}`)); got.Cells != 1 || len(beliefs(t, s, "")) != 0 {
		t.Errorf("got %+v", got)
	}
}
