package main_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/lab/report"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

func wantOutput(t *testing.T, want string, args ...string) {
	t.Helper()
	if out, err := testkit.Run(t, args...); !strings.Contains(out, want) {
		t.Errorf("%v: got %q, %v; want %q", args, out, err, want)
	}
}

func TestTeachLearnsAnOldLogOnceAndInOrder(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	rows := []string{"timestamp,text,skill,agent,success"}
	for day := 1; day <= 80; day++ { // newest first, and the agent has become good
		at := time.Now().AddDate(0, 0, -day).UTC().Format(time.DateTime)
		rows = append(rows, fmt.Sprintf("%s,Fix it,code,ada,%v", at, day <= 40))
	}
	wantOutput(t, "80 new outcomes", "teach", "--url", url, testkit.WriteFile(t, "log.csv", strings.Join(rows, "\n")))
	grown := testkit.WriteFile(t, "log.csv", strings.Join(append(rows, rows[1]), "\n"))
	wantOutput(t, "1 new outcome about 1 agent.\nIt already had 80 outcomes.", "teach", "--url", url, grown)

	api := client.New(url, "")
	defer api.Close()
	var beliefs []contract.Belief
	testkit.Eventually(t, "the belief to follow the newer rows", func() bool {
		beliefs, _ = api.AllBeliefs(t.Context(), contract.BeliefQuery{})
		return len(beliefs) == 1 && beliefs[0].Observations == 81 && beliefs[0].Mean > 0.8
	})
}

func TestTeachSendsNothingFromALogWithABadRow(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	good := "text,skill,agent,score\nFix it,code,ada,1\n"
	wantOutput(t, "line 3: task.skill", "teach", "--url", url, testkit.WriteFile(t, "log.csv", good+"Any,*,ada,1"))
	wantOutput(t, "1 new outcome", "teach", "--url", url, testkit.WriteFile(t, "log.csv", good))
}

func TestTeachRefusesAKnownAgentInAnotherLetterCase(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	api := client.New(url, "")
	defer api.Close()
	if _, err := api.PutAgent(t.Context(), "", "Billing", contract.Agent{}); err != nil {
		t.Fatal(err)
	}
	wantOutput(t, `line 3: the sidecar knows "billing" as "Billing"`, "teach", "--url", url, tickets(t, 6))
}

// tickets returns a log of requests for three desks.
func tickets(t *testing.T, n int) string {
	t.Helper()
	topics := [][2]string{{"my parcel is late", "shipping"}, {"the invoice is wrong", "billing"}, {"I forgot my password", "<b>accounts"}}
	greetings := []string{"Hello", "Hi there", "Good morning", "Sorry", "Please help", "Excuse me", "Urgent"}
	rows := []string{"text,resolver"}
	for i := range n {
		rows = append(rows, fmt.Sprintf("%s: %s,%s", greetings[i%7], topics[i%3][0], topics[i%3][1]))
	}
	return testkit.WriteFile(t, "tickets.csv", strings.Join(rows, "\n"))
}

func TestTeachGivesTriageAStart(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	wantOutput(t, "240 new outcomes about 3 agents", "teach", "--url", url, tickets(t, 240))
	api := client.New(url, "")
	defer api.Close()
	d, err := api.Handoff(t.Context(), contract.Handoff{
		Task: &contract.Task{Text: "Good evening, my parcel is late"}, From: "reception", Specialists: []string{"billing", "shipping"}, DryRun: true,
	})
	if err != nil || d.Reason != contract.LearnedTriage || *d.Agent != "shipping" {
		t.Errorf("got %+v with %+v, %v", d, d.Triage, err)
	}
}

func TestReplayPlaysALogOfResolvers(t *testing.T) {
	log, page := tickets(t, 300), filepath.Join(t.TempDir(), "report.html")
	out, err := testkit.Command(t, "replay", log, "--json", "--html", page, "--seeds", "2", "--triage-accuracy", "0.7").Output()
	var r report.Triage
	if err != nil || json.Unmarshal(out, &r) != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	c := r.Cases[0]
	if last := c.Routers[0].Stages[1]; !strings.Contains(c.About, "simulated") || last.TriageWrong.Mean < 0.2 || last.Wrong.Mean > 0.05 || last.Saved.Mean < 0.9 {
		t.Errorf("got %s", out)
	}
	if text, err := os.ReadFile(page); err != nil || !strings.Contains(string(text), "Triage calls saved") {
		t.Errorf("the page lacks a chart: %v", err)
	}
	wantOutput(t, "As messages arrive", "replay", log)
	wantOutput(t, "--policy does not apply", "replay", log, "--policy", "static")
	wantOutput(t, "has no resolver column", "replay", log, madeUpOutcomes)
	wantOutput(t, "--descriptions is for a log with a resolver", "replay", madeUpOutcomes, "--descriptions", "agents.json")
}
