package config

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"cadmas/internal/config/setting"
)

type part struct {
	Rate float64        `yaml:"rate"`
	Free map[string]any `yaml:"free"`
}

type inlined struct {
	Name string `yaml:"name"`
}

type sample struct {
	Inlined inlined         `yaml:",inline"`
	On      bool            `yaml:"on"`
	Wait    time.Duration   `yaml:"wait"`
	Part    part            `yaml:"part"`
	Parts   map[string]part `yaml:"parts"`
	List    []string        `yaml:"list"`
	Mode    string          `yaml:"mode" choice:"true"`
}

func (s *sample) Validate() error {
	if s.Part.Rate > 1 {
		return setting.Errorf("part.rate", "too high")
	}
	return nil
}

func load(t *testing.T, yaml string, from Sources) (sample, *Loaded, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f.yaml", []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	s := sample{Wait: time.Second, Part: part{Rate: 0.5}}
	from.File = "f.yaml"
	loaded, err := Load(&s, from)
	return s, loaded, err
}

func TestFlagsBeatVariablesWhichBeatTheFile(t *testing.T) {
	got, loaded, err := load(t, "\ufeffname: file\r\nwait: 7d\r\nlist: [x]\r\npart:\r\n  free: {n: 1}\r\nparts:\r\n  a: {rate: 1}\r\n---\r\n", Sources{
		Environ: []string{"CADMAS_NAME=variable", "CADMAS_ON=1", "CADMAS_LIST=[a, b]", "CADMAS_WAIT=", "CADMAS_URL=x", "CADMAS_NAEM=x", "HOME=/"},
		Flags:   []Flag{{"name", "name", "007: flag"}},
	})
	want := sample{inlined{"007: flag"}, true, 168 * time.Hour, part{0.5, map[string]any{"n": 1}}, map[string]part{"a": {Rate: 1}}, []string{"a", "b"}, ""}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	if want := []string{`CADMAS_NAEM is no setting; did you mean "CADMAS_NAME"?`}; !reflect.DeepEqual(loaded.Unknown, want) {
		t.Errorf("got %q", loaded.Unknown)
	}
}

func TestLetterCaseAndQuotesAroundANumberDoNotMatter(t *testing.T) {
	got, _, err := load(t, "Name: Kept\nMODE: Shadow\nPart:\n  Rate: \"0.25\"\nparts:\n  Kept: {}\n", Sources{})
	want := sample{Inlined: inlined{"Kept"}, Mode: "shadow", Wait: time.Second, Part: part{Rate: 0.25}, Parts: map[string]part{"Kept": {}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestErrorsSayWhereAndWhatToDo(t *testing.T) {
	for _, c := range []struct{ yaml, variable, want string }{
		{"# nothing\n", "CADMAS_PART_RATE=2", "CADMAS_PART_RATE: part.rate: too high"},
		{"", "CADMAS_ON=perhaps", `CADMAS_ON: on: "perhaps" does not fit; use true or false`},
		{"on: yes\npart:\n  rate: 2\n", "", "f.yaml:3: part.rate: too high"},
		{"part:\n  rate: 0,5\n", "", `f.yaml:2: part.rate: "0,5" does not fit; use a number, such as 0.5`},
		{"rate: 1\n", "", `f.yaml:1: rate: there is no such setting; put it under "part:"`},
		{"nam: x\n", "", `f.yaml:1: nam: there is no such setting; did you mean "name"?`},
		{"parts:\n  a:\n    colour: 1\n", "", "f.yaml:3: parts.a.colour: there is no such setting; use one of rate, free"},
		{"wait: 30\n", "", `f.yaml:1: wait: "30" does not fit; use a time with its unit`},
		{"name: a\nname: b\n", "", "f.yaml:2: name: it is given twice"},
		{"part: fast\n", "", "f.yaml:1: part: \"fast\" does not fit; use `name: value` lines"},
		{"part:\n\trate: 1\n", "", "f.yaml: line 2: "},
		{"name: a\n---\nname: b\n", "", "f.yaml: there are settings after a --- line"},
	} {
		if _, _, err := load(t, c.yaml, Sources{Environ: []string{c.variable}}); err == nil || !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.yaml, err, c.want)
		}
	}
}
