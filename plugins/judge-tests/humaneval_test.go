package testjudge_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"cadmas/internal/testkit"
	testjudge "cadmas/plugins/judge-tests"
	"cadmas/plugins/sdk"
)

type humanEval struct {
	ID                    string `json:"task_id"`
	EntryPoint            string `json:"entry_point"`
	Model, Solution, Test string
	Passed                bool
}

func readHumanEval(t *testing.T, name string) (rows []humanEval) {
	t.Helper()
	file, err := os.Open(testkit.Data(t, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var row humanEval
		if err := lines.Decode(&row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}

func TestAgreementWithRecordedVerdicts(t *testing.T) {
	problems := map[string]humanEval{}
	for _, problem := range readHumanEval(t, "humaneval-problems.jsonl") {
		problems[problem.ID] = problem
	}
	j := newJudge(t, func(s *testjudge.Settings) { s.Timeout = 10 * time.Second })
	solutions, agreed := readHumanEval(t, "humaneval-solutions.jsonl"), 0
	for _, row := range solutions {
		problem := problems[row.ID]
		program := fmt.Sprintf("%s\n%s\ncheck(%s)\n", row.Solution, cmp.Or(row.Test, problem.Test), problem.EntryPoint)
		verdict, err := j.Judge(t.Context(), sdk.Task{}, sdk.Result{Files: map[string]string{"solution.py": program}})
		if err != nil {
			t.Fatal(err)
		}
		if (verdict.Score == 1) == row.Passed {
			agreed++
		} else {
			t.Logf("%s by %s, recorded as passed %v: %s", row.ID, row.Model, row.Passed, verdict.Detail[strings.LastIndex(verdict.Detail, "\n")+1:])
		}
	}
	if t.Logf("agreed with %d of %d", agreed, len(solutions)); agreed == 0 || agreed*100 < len(solutions)*98 {
		t.Error("want at least 98%")
	}
}
