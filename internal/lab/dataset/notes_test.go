package dataset_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"cadmas/internal/lab/dataset"
)

func saved(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOnlyRealTotalsAreLeftOut(t *testing.T) {
	for name, c := range map[string]struct{ file, ids, note string }{
		"tasks with a text":      {"id,text,a\nsum,Add them,1\nmax,Find it,0\nmean,Average them,0.5", "sum max mean", ""},
		"a task above others":    {"id,a,b\nmin,1,0\nmax,0,1\nsum,1,1\nlen,1,1", "min max sum len", ""},
		"a task of a long sheet": {"id,agent,score\nx,a,1\nmean,a,1\ny,a,0", "x mean y", ""},
		"a subtotal":             {"id,text,a\nx,Fix,1\nSubtotal,,1\ny,Add,0", "x y", "Left out line 3 as totals."},
		"a sum":                  {"id,a\nx,1\ny,1\nSum,2", "x y", "Left out line 4 as totals."},
		"rounded means":          {"id,a,b\nx,1,0\ny,1,1\nz,0,0\nMean,67%,0.3\nchecked by hand", "x y z", "Left out line 5 as totals."},
		"means for each agent":   {"id,agent,score\nx,a,1\ny,a,0\nx,b,1\nAverage,a,0.5\nAverage,b,1", "x y", "2 rows as totals: lines 5, 6."},
		"a label without a text": {"id,text,a\nx,Fix,1\nTotal,,0.2", "x", "Left out line 3 as totals."},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := dataset.Load(saved(t, c.file))
			var ids []string
			for _, task := range file.Tasks {
				ids = append(ids, task.ID)
			}
			notes := strings.Join(file.Notes, " ")
			if err != nil || strings.Join(ids, " ") != c.ids || !strings.Contains(notes, c.note) || strings.Contains(notes, "totals") != (c.note != "") {
				t.Errorf("got %q with the notes %q, %v", ids, notes, err)
			}
		})
	}
}

func TestTheNotesSayWhatWasInferredAndLeftOut(t *testing.T) {
	file, err := dataset.Load(saved(t, "Results\n;text;a;repo\n0;x;0,5;r\n1;y;;r\n;text;a;repo\n"))
	want := []string{
		"Took line 2 for the header, and left out what stands above it.",
		"Left out line 5 for repeating the header.",
		`Took these columns for agents' scores: "a". If one is not, name it metadata.NAME.`,
		`Kept these columns as metadata: "repo".`,
		"Left out the columns that have no heading: 1.",
		"Read the comma as the decimal mark.",
		"Left out line 4 for having no score.",
	}
	if err != nil || !reflect.DeepEqual(file.Notes, want) {
		t.Errorf("got %q, %v", file.Notes, err)
	}
}

func TestOtherToolsResultsAreRead(t *testing.T) {
	want := []scores{{"x:big": 1, "x:small": 0}, {"x:big": 0}}
	for name, file := range map[string]string{
		"promptfoo's command line": "body,[x:big] Say {{body}},\"[x:small] Say\n{{body}}\"\nhi,[PASS] (1.00) Hi,\"[FAIL] (0.00) Expected, but\n---\nno\"\nbye,[FAIL] (0.00) no,[ERROR] 429",
		"promptfoo's viewer": "Description,question,[x:big] p,Grader Reason,Comment,Latency (ms),[x:small] p,Grader Reason,Comment,Latency (ms)\n" +
			"first,hi,[PASS] 1,ok,,1,[FAIL] 1,no,,250\nsecond,bye,[FAIL] 0,no,,1,,,,",
		"promptfoo with a status": "body,[x:big] p,Status,Score,Named Scores,Grader Reason,Comment,[x:small] p,Status,Score,Named Scores,Grader Reason,Comment\n" +
			"hi,[FAIL] is a word,PASS,1.00,,ok,,no,FAIL,0.40,,no,\nbye,no,FAIL,0.00,,no,,,ERROR,0.00,,,",
		"promptfoo, reordered":         "[x:big] p,[x:small] p,question\n[PASS] a,[FAIL] b,hi\n[FAIL] c,,bye",
		"results under plain headings": "text,x:big,x:small\nhi,[PASS] Hi,[FAIL] no\nbye,[FAIL] no,",
		"Inspect, wide":                "input,target,x:big,x:small\nhi,C,C,I\nbye,A,N,",
		"Inspect, long":                "sample_id,id,epoch,input,model,score_match\nq,1,1,hi,x:big,C\nr,1,1,hi,x:small,I\ns,2,1,bye,x:big,I",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := dataset.Parse([]byte(file))
			if err != nil || len(got) != 2 || got[0].Text != "hi" || got[1].Text != "bye" || !reflect.DeepEqual([]scores{got[0].Outcomes, got[1].Outcomes}, want) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestStackedExperimentsAreJoinedByTheirTasks(t *testing.T) {
	for name, c := range map[string]struct{ header, row string }{
		"LangSmith":          {"inputs.question,outputs.answer,error,feedback.correct,execution_time,example_id,id,model", "Q %[1]d,A,,%[3]d,1.5,e%[1]d,run-%[1]d-%[2]s,%[2]s"},
		"with equal texts":   {"id,session_id,example_id,input,model,score", "run-%[1]d-%[2]s,s-%[2]s,e%[1]d,Q,%[2]s,%[3]d"},
		"with a task_id":     {"ID,Task ID,agent,score", "run-%[1]d-%[2]s,%[1]d,%[2]s,%[3]d"},
		"with only the text": {"id,text,agent,score", "run-%[1]d-%[2]s,Q %[1]d,%[2]s,%[3]d"},
	} {
		file := c.header
		for score, model := range []string{"small", "big"} {
			for task := range 12 {
				file += "\n" + fmt.Sprintf(c.row, task, model, score)
			}
		}
		got, err := dataset.Parse([]byte(file))
		if err != nil || len(got) != 12 || !reflect.DeepEqual(got[11].Outcomes, scores{"small": 0, "big": 1}) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestEachPromptOfAProviderIsAnAgent(t *testing.T) {
	got, err := dataset.Parse([]byte("[x] Be brief,[x] Be kind\n[PASS] a,[FAIL] b"))
	if err != nil || !reflect.DeepEqual(got[0].Outcomes, scores{"x prompt 1": 1, "x prompt 2": 0}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAColumnOfLettersIsNotAlwaysGrades(t *testing.T) {
	got, err := dataset.Parse([]byte("text,language,key,a\nx,C,C,1\ny,C,A,0\nz,C,B,1"))
	if agents := dataset.Agents(got); err != nil || !reflect.DeepEqual(agents, []string{"a"}) {
		t.Errorf("got the agents %q, %v", agents, err)
	}
}

func TestVerdictsAreReadInEveryForm(t *testing.T) {
	for _, file := range []string{
		`{"outcomes":{"a":0},"verdicts":{"a":true}}`, "text,a,verdict.a\nx,0,pass", "text,agent,score,verdict\nx,a,0,1",
	} {
		if got, err := dataset.Parse([]byte(file)); err != nil || !reflect.DeepEqual(got[0].Verdicts, scores{"a": 1}) {
			t.Errorf("%q: got %+v, %v", file, got, err)
		}
	}
}
