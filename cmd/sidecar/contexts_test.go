package main_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"cadmas/internal/contract"
	"cadmas/internal/lab/report"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/client"
)

// plantedTask is in Rust one time in three. The agent ada fails only there, and bob only elsewhere.
func plantedTask(i int) (text string, ada, bob bool) {
	rust := i%3 == 0
	return fmt.Sprintf("Fix the bug in function %d of my %s program", i, map[bool]string{true: "Rust", false: "Java"}[rust]), !rust, rust
}

const languageRules = "tagger: {plugin: regex, config: {rules: [{name: rust, words: [rust], context: {language: rust}}]}}"

func TestContextsTellsAGoodTaggerFromABlindOne(t *testing.T) {
	rows := []string{"text,ada,bob"}
	for i := range 120 {
		text, ada, bob := plantedTask(i)
		rows = append(rows, fmt.Sprint(text, ",", ada, ",", bob))
	}
	file, rules := testkit.WriteFile(t, "outcomes.csv", strings.Join(rows, "\n")), testkit.WriteFile(t, "rules.yaml", languageRules)
	out, err := testkit.Command(t, "contexts", file, "--json", "--tagger", "regex", "--tagger", rules).Output()
	var r report.Contexts
	if err != nil || json.Unmarshal(out, &r) != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if got := fmt.Sprintf("%s %.1f, %s %.1f, %.1f", r.Conclusion, r.Gain.Estimate, r.Second.Conclusion, r.Second.Gain.Estimate, r.Difference.Estimate); got != "do_not_help 0.0, help 33.3, 33.3" {
		t.Errorf("got %s", got)
	}
	printsThat(t, `120 tasks in 2 contexts.*my Rust program.*0 \[0, 9\] +100 \[91, 100\] +bob.*from\s+ada\s+to\s+bob.*These contexts help.\n$`, "contexts", file, "--config", rules)
	wantOutput(t, `did you mean "ada"`, "contexts", file, "--agent", "adda")
}

func TestContextsNeedsNoScores(t *testing.T) {
	for name, content := range map[string]string{
		"tasks.csv":   "text\n\"Debug this Python function, please\"\nWhere is my parcel?\n",
		"tasks.txt":   "Debug this Python function, please\r\n\r\nWhere is my parcel?",
		"tickets.csv": "Message;Resolver\nDebug this Python function;tech\nWhere is my parcel?;shipping",
		"tasks.jsonl": `{"text": "Debug this Python function"} {"text": "Where is my parcel?"}`,
	} {
		printsThat(t, `2 tasks in 2 contexts, with 1 untagged and 2 in.*code 1, general 1.*cannot be known without scores`, "contexts", testkit.WriteFile(t, name, content))
	}
	wantOutput(t, `"85" is not a score`, "contexts", testkit.WriteFile(t, "wrong.csv", "text,ada\nFix,1\nAdd,85"))
	wantOutput(t, "did not run the same tasks", "contexts", testkit.WriteFile(t, "log.csv", "text,agent,score\nFix,ada,1\nFix,ada,0\nAdd,bob,1"))
}

func TestContextsSaysWhatASidecarsHistoryCannotShow(t *testing.T) {
	url := testkit.Start(t, testkit.Serve{}).URL
	wantOutput(t, "has no decisions", "contexts", "--url", url)
	api := client.New(url, "")
	defer api.Close()
	for i := range 120 {
		text, ada, _ := plantedTask(i)
		d, err := api.Handoff(t.Context(), contract.Handoff{Task: &contract.Task{Text: text}, Candidates: []string{"ada", "bob"}})
		if err == nil {
			_, err = api.Outcome(t.Context(), contract.Outcome{DecisionID: d.ID, Success: new(ada == (*d.Agent == "ada"))})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	testkit.Eventually(t, "every decision to be listed", func() bool {
		out, _ := testkit.Run(t, "contexts", "--url", url)
		return strings.Contains(out, "120 tasks in 1 context,")
	})
	printsThat(t, `100\s+tasks\s+in\s+2\s+contexts.*Success.*cannot\s+be\s+known`, "contexts", "--url", url, "--limit", "100", "--tagger", testkit.WriteFile(t, "rules.yaml", languageRules))
}
