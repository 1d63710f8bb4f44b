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

// runs returns a log of an agent's 40 runs, an hour apart. A layout of "" leaves out their times.
func runs(t *testing.T, newest time.Time, layout string) string {
	t.Helper()
	rows := []string{"id,text,skill,agent,success,timestamp"}
	for i := range 40 {
		rows = append(rows, fmt.Sprintf("%d,Fix it,code,ada,%v,%s", i, i%4 > 0, newest.Add(time.Duration(i-39)*time.Hour).Format(layout)))
	}
	return testkit.WriteFile(t, "log.csv", strings.Join(rows, "\n"))
}

func wantObservations(t *testing.T, url, namespace string, want int) {
	t.Helper()
	api := client.New(url, "")
	defer api.Close()
	testkit.Eventually(t, fmt.Sprint(want, " observations in ", namespace), func() bool {
		beliefs, _ := api.AllBeliefs(t.Context(), contract.BeliefQuery{Namespace: namespace})
		return len(beliefs) == 1 && beliefs[0].Observations == want
	})
}

func TestALogIsLearnedOnceWhateverCameBetween(t *testing.T) {
	url, now := testkit.Start(t, testkit.Serve{}).URL, time.Now().UTC()
	for name, log := range map[string]string{
		"undated": runs(t, now, ""),
		"old":     runs(t, now.AddDate(-1, 0, 0), time.RFC3339),
		"tokyo":   runs(t, now.Add(9*time.Hour), time.DateTime),
	} {
		do := func(want, namespace string, args ...string) {
			t.Helper()
			wantOutput(t, want, append(args, "--url", url, "-n", namespace)...)
		}
		do("", name, "brake", "pull", "--only", "learning")
		do("line 2: learning is off", name, "teach", log)
		do("", name, "brake", "release")
		for _, reset := range [][]string{nil, {"reset", "--all"}, {"reset", "--agent", "ada"}} {
			if reset != nil {
				do("", name, reset...)
			}
			do("40 new outcomes", name, "teach", log)
			do("already had 40", name, "teach", log)
			wantObservations(t, url, name, 40)
		}
		export := filepath.Join(t.TempDir(), "export.jsonl")
		do("", name, "export", export)
		do("", name+"-copy", "import", export)
		do("already had 40", name+"-copy", "teach", log)
		wantObservations(t, url, name+"-copy", 40)
	}
}

func TestALogIsRememberedPastTheRetentionAndARestart(t *testing.T) {
	first := testkit.Start(t, testkit.Serve{Config: "retention: 1s"})
	logs := []string{runs(t, time.Now(), ""), tickets(t, 40), conversations(t, 40)}
	for _, log := range logs {
		wantOutput(t, "40 new", "teach", "--url", first.URL, log)
	}
	time.Sleep(2500 * time.Millisecond)
	if err := first.Stop(); err != nil {
		t.Fatal(err)
	}
	url := testkit.Start(t, testkit.Serve{Config: "retention: 1s", Data: first.Data}).URL
	for _, log := range logs {
		wantOutput(t, "already had 40", "teach", "--url", url, log)
	}
	wantObservations(t, url, "", 40)
}

// conversations returns a file of steps, in which triage sends each refund to sales first.
func conversations(t *testing.T, n int) string {
	t.Helper()
	var lines string
	for i := range n {
		lines += fmt.Sprintf(`{"session": "chat@%d", "specialists": ["sales", "refunds"], "steps": [{"type": "user", "text": "Refund order %[1]d"},`+
			`{"type": "handoff", "agent": "triage", "to": "sales"}, {"type": "handoff", "agent": "sales", "to": "refunds"},`+
			`{"type": "tool", "agent": "refunds", "name": "refund"}, {"type": "reply", "agent": "refunds"}]}`+"\n", i)
	}
	return testkit.WriteFile(t, "steps.jsonl", lines)
}

func TestTeachTakesStepsAndTraces(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	wantOutput(t, "", "brake", "pull", "--url", url)
	wantOutput(t, "learning is off", "teach", "--url", url, conversations(t, 3))
	wantOutput(t, "", "brake", "release", "--url", url)
	wantOutput(t, "3 new conversations, with 15 steps", "teach", "--url", url, conversations(t, 3))
	wantOutput(t, "2 new conversations, with 10 steps.\nIt already had 3", "teach", "--url", url, conversations(t, 5))

	const traces = "../../examples/traces.jsonl"
	var audited struct {
		WrongTurns []any `json:"wrong_turns"`
	}
	if out, err := testkit.Command(t, "audit", traces, "--json").Output(); err != nil || json.Unmarshal(out, &audited) != nil || audited.WrongTurns == nil {
		t.Fatalf("%v\n%s", err, out)
	}
	wantOutput(t, "new conversations", "teach", "--url", url, "-n", "traced", traces)
	wantOutput(t, "Taught 0 new conversations", "teach", "--url", url, "-n", "traced", traces)
	api := client.New(url, "")
	defer api.Close()
	for namespace, want := range map[string]int{"": 5, "traced": len(audited.WrongTurns)} {
		testkit.Eventually(t, fmt.Sprint(want, " wrong turns"), func() bool {
			page, _ := api.Decisions(t.Context(), contract.DecisionQuery{Namespace: namespace, Verdict: contract.VerdictMisdelegation})
			return len(page.Decisions) == want
		})
	}
}

func TestTeachSaysWhatItCannotLearn(t *testing.T) {
	url, export := testkit.Start(t, testkit.Serve{}).URL, filepath.Join(t.TempDir(), "export.jsonl")
	recent := runs(t, time.Now(), time.RFC3339)
	wantOutput(t, "40 new outcomes", "teach", "--url", url, recent)
	wantOutput(t, "", "export", "--url", url, export)
	wantOutput(t, "", "import", "--url", url, export, "-n", "copy")
	wantOutput(t, "0 new outcomes about 1 agent.\nIt did not learn 40 outcomes: the namespace has later evidence",
		"teach", "--url", url, "-n", "copy", runs(t, time.Now().AddDate(0, 0, -3), time.RFC3339))
	wantObservations(t, url, "copy", 40)

	api := client.New(url, "")
	defer api.Close()
	rows, _ := testkit.Command(t, "teach", recent, "--dry-run").Output()
	var first contract.Outcome
	_ = json.NewDecoder(strings.NewReader(string(rows))).Decode(&first)
	if _, err := api.Retract(t.Context(), contract.Retraction{IDs: []string{first.ID}}); err != nil {
		t.Fatal(err)
	}
	wantObservations(t, url, "", 39)
	wantOutput(t, "did not learn 1 outcome: it was taught before and then retracted", "teach", "--url", url, recent)
	wantOutput(t, "line 40: happened in the future", "teach", "--url", url, "-n", "new", runs(t, time.Now().Add(90*time.Minute), time.RFC3339))
	wantOutput(t, "40 new outcomes", "teach", "--url", url, "-n", "new", recent)
	delhi := runs(t, time.Now().UTC().Add(330*time.Minute), "2 Jan 2006 15:04")
	wantOutput(t, "took them for UTC+6", "teach", "--url", url, "-n", "delhi", delhi)
	wantObservations(t, url, "delhi", 40)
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
