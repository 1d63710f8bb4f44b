package llmjudge_test

import (
	"cmp"
	"encoding/json"
	"os"
	"testing"

	"cadmas/internal/testkit"
	llmjudge "cadmas/plugins/judge-llm"
	"cadmas/plugins/sdk"
)

type row struct {
	ID     string `json:"task_id"`
	Prompt string
	Code   string `json:"solution"`
	Passed bool
}

func rows(t *testing.T, name string) (all []row) {
	t.Helper()
	file, err := os.Open(testkit.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var r row
		if err := lines.Decode(&r); err != nil {
			t.Fatal(err)
		}
		all = append(all, r)
	}
	return all
}

// The model grades HumanEval programs, half of which pass their tests. The
// agreement is the model's, so it is only reported.
func TestAgainstARealModel(t *testing.T) {
	const each, maxBytes, maxReason = 20, 700, 80 // short texts, for the sake of slow models
	s := llmjudge.DefaultSettings()
	if s.URL, s.Model = os.Getenv("LLM_URL"), cmp.Or(os.Getenv("LLM_MODEL"), "default"); s.URL == "" {
		t.Skip("needs the base URL of a model's endpoint in LLM_URL")
	}
	s.MaxReason = maxReason
	s.Rubric, s.Price = "The code is correct for every input that the task allows.", llmjudge.Price{Input: 1e6, Output: 1e6}
	judge, err := llmjudge.New(s)
	if err != nil {
		t.Fatal(err)
	}
	prompts := map[string]string{}
	for _, problem := range rows(t, "humaneval-problems.jsonl") {
		prompts[problem.ID] = problem.Prompt
	}
	var agreed, passed, abstained, failed int
	var tokens float64
	taken := map[bool]int{}
	seen := map[row]bool{}
	for _, r := range rows(t, "humaneval-solutions.jsonl") {
		prompt, kind := prompts[r.ID], row{ID: r.ID, Passed: r.Passed}
		if seen[kind] || taken[r.Passed] == each || len(prompt)+len(r.Code) > maxBytes {
			continue
		}
		seen[kind] = true
		taken[r.Passed]++
		verdict, err := judge.Judge(t.Context(), sdk.Task{Text: "Complete this function.\n\n" + prompt}, sdk.Result{Text: r.Code})
		t.Logf("%s, which passed=%v: %+v, error %v", r.ID, r.Passed, verdict, err)
		switch tokens, passed = tokens+verdict.Cost, passed+int(verdict.Score); {
		case err != nil:
			failed++
		case verdict.Abstained:
			abstained++
		case (verdict.Score == 1) == r.Passed:
			agreed++
		}
	}
	total := taken[true] + taken[false]
	t.Logf("of %d programs (%d right): %d agreed, %d abstentions, %d errors; it passed %d, for %.0f tokens",
		total, taken[true], agreed, abstained, failed, passed, tokens)
	if failed == total || tokens == 0 {
		t.Error("want some verdicts, and their tokens counted")
	}
}
