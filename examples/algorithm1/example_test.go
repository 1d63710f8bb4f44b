package algorithm1_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"cadmas/internal/testkit"
)

func TestWorkMovesAwayFromTheAgentThatOverratesItself(t *testing.T) {
	testkit.Program(t, "bwrap")
	testkit.Program(t, "/usr/bin/python3")
	sidecar := testkit.Start(t, testkit.Serve{Args: []string{"--config", "cadmas.yaml"}})
	cmd := exec.CommandContext(t.Context(), testkit.Program(t, "python3"), "run.py")
	cmd.Env = append(os.Environ(), "CADMAS_URL="+sidecar.URL)
	output, err := cmd.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
	// With κ = 2, a confidence of 0.9 is Beta(1.8, 0.2), whose mean a failure
	// takes to 1.8/3. A success takes Beta(1.6, 0.4) to 2.6/3.
	first, last, _ := strings.Cut(string(output), "round 5")
	for want, part := range map[string]string{
		"code goes to coder (best_score): judged 0, belief 0.90 -> 0.60":   first,
		"math goes to analyst (best_score): judged 1, belief 0.80 -> 0.87": first,
		"code goes to generalist": last,
	} {
		if !strings.Contains(part, want) {
			t.Errorf("want %q", want)
		}
	}
}
