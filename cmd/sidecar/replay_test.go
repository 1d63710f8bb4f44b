package main_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/report"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

var madeUpOutcomes = filepath.Join(testkit.Root(), "examples", "made-up-outcomes.csv")

func reportOf(t *testing.T, cmd *exec.Cmd) (r report.Report) {
	t.Helper()
	var stderr strings.Builder
	cmd.Args, cmd.Stderr = append(cmd.Args, "--json"), &stderr
	out, err := cmd.Output()
	if err != nil || json.Unmarshal(out, &r) != nil {
		t.Fatalf("%v\n%s%s", err, out, stderr.String())
	}
	return r
}

func TestReplayLearnsTheExample(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	c := reportOf(t, testkit.Command(t, "replay", madeUpOutcomes, "--seeds", "10", "--html", page)).Cases[0]
	if lost := c.Chance.Differences[episode.Success].Interval; c.Tasks != 240 || lost[1] >= 0 {
		t.Errorf("over %d tasks, a random pick differs from the router by %v; want it worse", c.Tasks, lost)
	}
	if text, err := os.ReadFile(page); err != nil || !strings.Contains(string(text), "Cost and quality") {
		t.Errorf("the page lacks its frontier: %v", err)
	}
	out, err := testkit.Run(t, "replay", madeUpOutcomes)
	for _, want := range []string{"best single agent", "random pick", "Work by agent", "Work by context"} {
		if err != nil || !strings.Contains(out, want) {
			t.Errorf("want %q in\n%s%v", want, out, err)
		}
	}
}

func TestReplayTeachesARunningSidecarInANamespaceOfItsOwn(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	cmd := testkit.Command(t, "replay", madeUpOutcomes, "--url", url, "--tasks", "30")
	cmd.Env = append(cmd.Env, "CADMAS_NAMESPACE=production")
	left := reportOf(t, cmd).Sidecar

	api := client.New(url, "")
	defer api.Close()
	for namespace, want := range map[string]int{"default": 0, "production": 0, left.Namespace: 30} {
		page, err := api.Beliefs(t.Context(), contract.BeliefQuery{Namespace: namespace})
		got := 0
		for _, belief := range page.Beliefs {
			got += belief.Observations
		}
		if err != nil || got != want {
			t.Errorf("%s holds %d outcomes, want %d: %v", namespace, got, want, err)
		}
	}
	record, err := api.Decision(t.Context(), left.Namespace, left.Decisions[29].ID)
	if err != nil || record.Tag.Source != contract.TagTagger || len(record.Outcomes) != 1 {
		t.Errorf("got %+v, %v; want a decision that the sidecar tagged, with its outcome", record, err)
	}
}

func TestVowpalWabbitLearnsAsARival(t *testing.T) {
	if exec.Command(testkit.Program(t, "python3"), "-c", "import vowpalwabbit").Run() != nil {
		t.Skip("needs bench/vowpal/requirements.txt installed for python3")
	}
	rival := filepath.Join(testkit.Root(), "bench", "vowpal", "squarecb.py")
	c := reportOf(t, testkit.Command(t, "replay", madeUpOutcomes, "--seeds", "10", "--rival", rival)).Cases[0]
	if got, chance := c.Policies[1].Figures[episode.Success], c.Chance.Figures[episode.Success]; got.Interval[0] <= chance.Mean {
		t.Errorf("SquareCB succeeds at %v, and a random pick at %v", got.Interval, chance.Mean)
	}
}

func TestSimulateRunsAScenarioThatItPrinted(t *testing.T) {
	text, err := testkit.Run(t, "simulate", "table1", "--print")
	if err != nil {
		t.Fatal(text, err)
	}
	r := reportOf(t, testkit.Command(t, "simulate", testkit.WriteFile(t, "mine.yaml", text), "--seeds", "2", "--policy", "static"))
	if static := r.Cases[0].Policies[0]; !r.Simulated || r.Cases[0].Seeds != 2 || *static.Published != 1 || static.Figures[episode.Misroutes].Mean < 0.9 {
		t.Errorf("got %+v", r.Cases[0])
	}
}

func TestComparisonsRefuseWhatCannotWork(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	for want, args := range map[string][]string{
		"ends in .html":          {"replay", "--html", "mine.csv", madeUpOutcomes},
		"its own policy":         {"replay", madeUpOutcomes, "--url", url, "--policy", "static"},
		"one episode of one":     {"replay", madeUpOutcomes, "--url", url, "--seeds", "2"},
		"with --url":             {"replay", madeUpOutcomes, "--namespace", "mine"},
		"the limit is 10000":     {"simulate", "table1", "--seeds", "10001"},
		"nor a bundled scenario": {"simulate", "table9"},
	} {
		if out, err := testkit.Run(t, args...); err == nil || !strings.Contains(out, want) {
			t.Errorf("%v: got %q, want %q", args, out, want)
		}
	}
}

func TestReplayEscalatesThroughARunningSidecar(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	c := reportOf(t, testkit.Command(t, "replay", madeUpOutcomes, "--attempts", "3", "--url", url)).Cases[0]
	got, order, best := c.Policies[0].Figures[episode.Success].Mean, c.BestOrder.Figures[episode.Success].Mean, c.Best.Figures[episode.Success].Mean
	if got <= best || order <= best || len(c.BestOrder.Order) < 2 {
		t.Errorf("the router has %v, the order %v has %v, and the best single agent %v", got, c.BestOrder.Order, order, best)
	}
}

func TestReplayFindsTheWrongTurnsOfConversations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chats.jsonl")
	line := `{"specialists": ["sales", "refunds"], "steps": [{"type": "user", "text": "Refund it"}, {"type": "handoff", "agent": "triage", "to": "sales"},` +
		`{"type": "handoff", "agent": "sales", "to": "refunds"}, {"type": "reply", "agent": "refunds"}], "wrong_turns": [{"agent": "sales", "better_agent": "refunds"}]}`
	if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, `"sure":1,"possible":0,"labelled":1,"judged":1,"true":1`, "replay", path, "--json")
	wantOutput(t, "--seeds does not apply to a file of conversations", "replay", path, "--seeds", "2")
}
