package dataset_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/testkit"
)

type scores = map[string]float64

func TestEveryFormGivesTheSameTasks(t *testing.T) {
	want := []dataset.Task{
		{ID: "1", Text: "Fix it, please", Skill: "code", Context: map[string]string{"difficulty": "hard"},
			Outcomes: scores{"Ann": 1, "客服": 0.5}, Costs: scores{"Ann": 1250.5}},
		{ID: "2", Text: "Add", Outcomes: scores{"Ann": 0}},
	}
	first := `{"id":1,"text":"Fix it, please","skill":"code","context":{"difficulty":"hard"},"outcomes":{"Ann":true,"客服":0.5},"costs":{"Ann":1250.5},"new":[]}`
	second := `{"text":"Add","skill":null,"outcomes":{"Ann":0,"客服":null}}`
	for name, file := range map[string]string{
		"JSON Lines":   first + "\r\n\r\n" + second,
		"a JSON array": "[" + first + ",\n" + second + "]\n",
		"wide":         "id,text,skill,difficulty,Ann,客服,cost.Ann\n1,\"Fix it, please\",code,hard,1,0.5,1250.5\n2,Add,,,0,,\n",
		"wide, from a German spreadsheet": "\ufeffResults;;\r\n;;\r\n ID ;Prompt;SKILL;Context.Difficulty;Ann;客服;ann cost (EUR)\r\n" +
			"1;Fix it, please;code;hard;TRUE;50 %;1.250,50 €\r\n;;;;;;\r\n2;Add;;;fail;n/a;\r\nTotal;;;;1;0,5;1.250,50 €\r\n",
		"long, with tabs and no ids": "task\tskill\tdifficulty\tmodel\tsuccess\tcost\n" +
			"Fix it, please\tcode\thard\tAnn\tyes\t$1,250.50\nAdd\t\t\tAnn\tno\t\nFix it, please\t\t\t客服\t.5\t\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := dataset.Parse([]byte(file))
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, want)
			}
		})
	}
}

func TestAColumnOfNotesIsMetadata(t *testing.T) {
	got, err := dataset.Parse([]byte(",text,Repo,a\n0,Fix,django,1\n"))
	want := []dataset.Task{{ID: "1", Text: "Fix", Metadata: map[string]string{"repo": "django"}, Outcomes: scores{"a": 1}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOtherNumbersSettleAnAmbiguousOne(t *testing.T) {
	for file, want := range map[string]float64{
		"text;a;cost.a\nx;0,5;1.234":   1234,
		"text;a;cost.a\nx;0.5;1.234":   1.234,
		"text,a,cost.a\nx,1,\"1,234\"": 1234,
	} {
		got, err := dataset.Parse([]byte(file))
		if err != nil || got[0].Costs["a"] != want {
			t.Errorf("%q: got %+v, %v; want a cost of %v", file, got, err, want)
		}
	}
}

func TestAnErrorNamesTheCause(t *testing.T) {
	for name, c := range map[string]struct{ file, want string }{
		"an empty file":            {"", "neither JSON Lines nor a sheet"},
		"another encoding":         {"text,a\ncaf\xe9,1", "CSV UTF-8"},
		"a score out of 100":       {"text,a\nx,1\ny,85", `line 3: column "a": "85" is not a score`},
		"a mistyped score":         {"text,a\nx,1\ny,pas", `"pas" is not a score`},
		"an ambiguous cost":        {"text;a;cost.a\nx;1;1.234", "decimal or thousands"},
		"a negative cost":          {"text,a,cost.a\nx,1,-2", "0 or more"},
		"a cost of nobody":         {"text,a,cost.b\nx,1,2", `"b", which has no column`},
		"a column twice":           {"text,a,a\nx,1,0", "the same thing"},
		"an unquoted separator":    {"text,a\nx, y,1", "line 2: has 3 cells"},
		"a run twice":              {"id,agent,score\n1,a,1\n1,a,0", `line 3: "a" already has a score`},
		"an id for two texts":      {"id,text,agent,score\n1,x,a,1\n1,y,b,0", "another text"},
		"a run of nobody":          {"id,agent,score\n1,,1", "names no agent"},
		"a wrong label":            {"text,difficulty,a\nx,tough,1", "easy, medium, hard"},
		"a cut line":               {`{"outcomes":{"a":1}}` + "\n\n" + `{"outcomes":{"a"`, "line 3"},
		"a stray bracket":          {`{"outcomes":{"a":1}}}` + "\n" + `{"outcomes":{"a":1}}`, "stray bracket"},
		"a task without outcomes":  {`{"text":"x"}`, "has no outcomes"},
		"outcomes given as a list": {`{"outcomes":[1]}`, "use an object"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := dataset.Parse([]byte(c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var tasks []dataset.Task
	for i := range 200 {
		tasks = append(tasks, dataset.Task{
			ID: fmt.Sprint("t", i), Text: "<a>\n\"" + string(rune(32+rng.IntN(5000))),
			Context:  []map[string]string{nil, {}, {"lang": "go"}}[i%3],
			Outcomes: scores{"a": rng.Float64()}, Costs: scores{"a": float64(rng.IntN(1e4)) / []float64{1, 1e3, 1e12}[i%3]},
		})
	}
	var file bytes.Buffer
	if err := dataset.Write(&file, tasks...); err != nil {
		t.Fatal(err)
	}
	if got, err := dataset.Parse(file.Bytes()); err != nil || !reflect.DeepEqual(got, tasks) {
		t.Errorf("the tasks changed: %v", err)
	}
}

func TestThePublicSetIsRead(t *testing.T) {
	tasks, err := dataset.Read(testkit.Data(t, "swebench-lite.jsonl"))
	if err != nil || len(tasks) != 300 || len(dataset.Agents(tasks)) != 12 {
		t.Errorf("got %d tasks of %d agents, %v", len(tasks), len(dataset.Agents(tasks)), err)
	}
}
