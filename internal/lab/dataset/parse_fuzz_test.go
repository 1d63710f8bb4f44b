package dataset

import (
	"bytes"
	"maps"
	"testing"
)

func FuzzWhatIsReadIsValidAndCanBeWrittenBack(f *testing.F) {
	f.Add([]byte("task,skill,difficulty,fast,deep\nFix it,code,hard,0,1\n"))
	f.Add([]byte("Results\r\n\r\nid;text;agent;score;cost\r\n1;\"a;b\";fast;50 %;1.234,5\r\n"))
	f.Add([]byte(`{"id": 1, "text": "Fix it", "expected": 4, "context": {"tool_use": true}, "outcomes": {"a": "pass"}, "costs": {"a": 2}}`))
	f.Fuzz(func(t *testing.T, file []byte) {
		_, _ = parse(file, unscoredJSON, unscoredSheet) // it must not panic
		tasks, err := Parse(file)
		if err != nil {
			return
		}
		var written bytes.Buffer
		if err := Write(&written, tasks...); err != nil {
			t.Fatal(err)
		}
		again, err := Parse(written.Bytes())
		if err != nil || len(again) != len(tasks) {
			t.Fatalf("%d tasks came back as %d: %v", len(tasks), len(again), err)
		}
		for i, task := range tasks {
			if err := validate(task); err != nil || !maps.Equal(task.Outcomes, again[i].Outcomes) {
				t.Errorf("%+v came back as %+v: %v", task, again[i], err)
			}
		}
	})
}
