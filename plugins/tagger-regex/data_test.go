package regextagger_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"cadmas/internal/testkit"
	"cadmas/plugins/sdk"
	regextagger "cadmas/plugins/tagger-regex"
)

// texts returns the texts of a public data set that have one of the skills, or
// all of them.
func texts(t testing.TB, name string, skills ...string) []string {
	t.Helper()
	file, err := os.Open(testkit.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var found []string
	for rows := json.NewDecoder(bufio.NewReader(file)); rows.More(); {
		var row struct{ Text, Prompt, Skill string }
		if err := rows.Decode(&row); err != nil {
			t.Fatal(err)
		}
		if len(skills) == 0 || slices.Contains(skills, row.Skill) {
			found = append(found, row.Text+row.Prompt)
		}
	}
	return found
}

func tagOf(t testing.TB, text string) sdk.Tag {
	t.Helper()
	tag, err := regextagger.Default().Tag(t.Context(), sdk.Task{Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return tag
}

// Rules are written with the even rows in sight. The odd rows show whether they
// generalise, so do not read those.
func TestDefaultRulesOnPublicData(t *testing.T) {
	code, math, either := []string{"code"}, []string{"math"}, []string{"code", "math"}
	general := []string{"general"}
	for _, set := range []struct {
		name, file  string
		rows, want  []string
		least, most float64
	}{
		{"SWE-bench", "swebench-lite.jsonl", nil, code, 0.9, 1},
		{"HumanEval", "humaneval-problems.jsonl", nil, code, 0.9, 1},
		{"MBPP", "paretobandit.jsonl", []string{"mbpp"}, code, 0.9, 1},
		{"APPS and xCodeEval", "team-methods.jsonl", []string{"apps", "xcodeeval"}, code, 0.7, 1},
		{"GSM8K", "zeroeval.jsonl", []string{"math-word-problems"}, math, 0.85, 1},
		{"MATH", "zeroeval.jsonl", []string{"math-competition"}, math, 0.85, 1},
		{"MMLU-Pro history", "mmlu-pro.jsonl", []string{"history"}, either, 0, 0.1},
		{"MMLU-Pro law", "mmlu-pro.jsonl", []string{"law"}, either, 0, 0.1},
		{"MMLU-Pro philosophy", "mmlu-pro.jsonl", []string{"philosophy"}, either, 0, 0.1},
		{"Banking77", "triage-banking.jsonl", nil, general, 0.95, 1},
		{"CLINC150", "triage-assistant.jsonl", nil, general, 0.9, 1},
	} {
		t.Run(set.name, func(t *testing.T) {
			all := texts(t, set.file, set.rows...)
			for parity, half := range []string{"even", "odd"} {
				var hits, total float64
				for i := parity; i < len(all); i += 2 {
					total++
					if slices.Contains(set.want, tagOf(t, all[i]).Skill) {
						hits++
					}
				}
				t.Logf("%s rows: %.1f%% of %.0f are %v", half, 100*hits/total, total, set.want)
				if share := hits / total; !(share >= set.least && share <= set.most) {
					t.Errorf("want a share from %v to %v", set.least, set.most)
				}
			}
		})
	}
}

func TestIssuesSpreadOverContexts(t *testing.T) {
	issues := texts(t, "swebench-lite.jsonl")
	counts := map[string]int{}
	for _, text := range issues {
		counts[fmt.Sprint(tagOf(t, text).Context)]++
	}
	busy := 0
	for context, n := range counts {
		t.Log(n, context)
		if n >= len(issues)/20 {
			busy++
		}
	}
	if busy < 4 {
		t.Errorf("%d contexts hold a twentieth of the issues each, want at least 4", busy)
	}
}
