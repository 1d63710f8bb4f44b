package e2e

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"cadmas/internal/testkit"
)

func wantAll(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("no %q in:\n%s", part, output)
		}
	}
}

func TestAWrongSettingStopsTheStart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ yaml, want string }{
		"an unknown key":             {"mode: live\npolcy: cadmas\n", `cadmas.yaml:2: polcy: there is no such setting; did you mean "policy"?`},
		"a value out of range":       {"learning:\n  gamma: 0.5\n  delta: 5\n", "cadmas.yaml:3: learning.delta: 5 is out of range; use a number from 0 to 1"},
		"an unknown policy":          {"policy: best\n", "cadmas.yaml:1: policy: there is no policy"},
		"a setting of the plugin's":  {"tagger:\n  plugin: regex\n  config:\n    rulez: x\n", "cadmas.yaml:4: tagger.config"},
		"a plugin that is not there": {"\ntagger: {plugin: ./missing}\n", "cadmas.yaml:2: tagger.plugin"},
	} {
		t.Run(name, func(t *testing.T) {
			output, err := testkit.Run(t, "serve", "--listen", "127.0.0.1:0", "--data", t.TempDir(), "--config", testkit.WriteFile(t, "cadmas.yaml", c.yaml))
			if wantAll(t, output, c.want); err == nil {
				t.Error("the exit status was 0")
			}
		})
	}
}

func TestExplainAndBeliefsReadAsTables(t *testing.T) {
	t.Parallel()
	s := start(t)
	teach(t, s, "proven", 70, 30)
	teach(t, s, "lucky", 2, 0)
	d := handoff(t, s, `{"task": {"text": "Fix\n\u001b[2Jit", "skill": "code", "context": {}}, "candidates": ["lucky", "proven"]}`)
	outcome(t, s, `{"decision_id": %q, "success": true}`, d.ID)

	output, _ := testkit.Run(t, "explain", d.ID, "--url", s.URL)
	wantAll(t, output, "Fix [2Jit", "> proven", "70% ± 5", "The uncertainty penalty changed the choice", "proven succeeded.")
	output, _ = testkit.Run(t, "beliefs", "--url", s.URL)
	wantAll(t, output, "code   no labels  lucky    75% ± 19", "101")

	other := handoff(t, s, `{"namespace": "other", "task": {}}`)
	output, _ = testkit.Run(t, "explain", other.ID, "--url", s.URL)
	wantAll(t, output, "in namespace other", "No agent was eligible")

	s.Kill()
	output, err := testkit.Run(t, "beliefs", "--url", s.URL)
	if wantAll(t, output, "no sidecar answers at "+s.URL, "sidecar serve"); err == nil {
		t.Error("the exit status was 0")
	}
}

func TestTheDemoShowsRoutingImprove(t *testing.T) {
	t.Parallel()
	output, err := testkit.Run(t, "demo", "--listen", "127.0.0.1:0")
	rounds := regexp.MustCompile(`(?m)^\d+-\d+ +(\d+)% +(\d+)%`).FindAllStringSubmatch(output, -1)
	if wantAll(t, output, "SIMULATED"); err != nil || len(rounds) < 10 {
		t.Fatalf("%v:\n%s", err, output)
	}
	gain := 0
	for _, round := range rounds[len(rounds)-3:] {
		wired, _ := strconv.Atoi(round[1])
		routed, _ := strconv.Atoi(round[2])
		gain += routed - wired
	}
	if gain < 3*10 {
		t.Errorf("routing gained under 10 points:\n%s", output)
	}
}
