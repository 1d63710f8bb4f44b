package dataset_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"cadmas/internal/lab/dataset"
)

func TestReadUnscored(t *testing.T) {
	want := []dataset.Task{{ID: "1", Text: "Add 2, 2", Skill: "math", Expected: "4"}}
	for text, problem := range map[string]string{
		`{"text": "Add 2, 2", "skill": "math", "expected": 4}`:                        "",
		`[{"text": "Add 2, 2", "skill": "math", "expected": 4, "outcomes": {"a":1}}]`: "",
		"\ufeffMy tasks\r\n\r\nQuestion;Skill;Expected\r\nAdd 2, 2;math;4\r\n;;\r\n":  "",
		"text,expected\n":               "holds no tasks",
		"text,expected\n,4\n":           `task "1" has no text`,
		"text,prompt\na,b\n":            `"prompt" holds the same`,
		"just a note":                   "as in text,expected",
		`{"text": "a"}` + "\n{\"text\"": "line 2",
	} {
		path := filepath.Join(t.TempDir(), "tasks")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := dataset.ReadUnscored(path)
		if problem == "" && !reflect.DeepEqual(got, want) || problem != "" && (err == nil || !strings.Contains(err.Error(), problem)) {
			t.Errorf("%q: got %+v, error %v", text, got, err)
		}
	}
}
