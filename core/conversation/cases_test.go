package conversation_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"cadmas/core/conversation"
	"cadmas/core/triage"
)

// A case has a step on each line, and steps are numbered from 0:
//
//	user: TEXT                  a message, with "gap" before it if steps may be missing
//	A > B [C D] steered         a handoff; the specialists and "steered" are optional
//	A calls B: TASK             a call
//	A tool|replies|asks|fails   with "in N" after it for a part of the call N
//
// Wrong lists every wrong turn, with ? after a possible one. What else is left out is not checked.
type testCase struct {
	Name, Steps string
	// Specialists are those of the first agent, and Opinion is about the first message.
	Specialists *[]string
	Opinion     triage.Opinion
	Reviews     conversation.Reviews

	Wrong []string
	// Wasted is of the first wrong turn, and Turn is the first agent's.
	Wasted        []int
	Jobs, Lessons []string
	Turn          *triage.Turn
}

var (
	userLine  = regexp.MustCompile(`^(gap )?user:(.*)$`)
	agentLine = regexp.MustCompile(`^(\w+) (?:(>|calls) (\w+)|(tool|replies|asks|fails))(?: \[(.*)\])?( steered)?(?: in (\d+))?(?:: (.*))?$`)
	stepTypes = map[string]conversation.Type{
		">": conversation.Handoff, "calls": conversation.Call, "tool": conversation.Tool,
		"replies": conversation.Reply, "asks": conversation.Reply, "fails": conversation.Failure,
	}
)

func (c testCase) steps(t testing.TB) (steps []conversation.Step) {
	t.Helper()
	first, specialists := "", *cmp.Or(c.Specialists, &[]string{"sales", "refunds", "shipping", "faq"})
	for i, line := range strings.Split(strings.TrimSpace(c.Steps), "\n") {
		s := conversation.Step{ID: strconv.Itoa(i), Time: int64(i+1) * int64(time.Second)}
		if m := userLine.FindStringSubmatch(line); m != nil {
			s.Type, s.Gap, s.Text = conversation.User, m[1] != "", strings.TrimSpace(m[2])
		} else if m := agentLine.FindStringSubmatch(line); m != nil {
			s.Type, s.Agent, s.To, s.Question = stepTypes[m[2]+m[4]], m[1], m[3], m[4] == "asks"
			s.Specialists, s.Steered, s.Parent, s.Task = strings.Fields(m[5]), m[6] != "", m[7], conversation.SketchOf(m[8])
		} else {
			t.Fatalf("%q is no step", line)
		}
		if first == "" && s.To != "" && len(s.Specialists) == 0 {
			s.Specialists = specialists
		}
		if s.To != "" {
			first = cmp.Or(first, s.Agent)
		}
		steps = append(steps, s)
	}
	steps[0].Opinion = c.Opinion
	return steps
}

func readCases(t testing.TB) (all []testCase) {
	t.Helper()
	files, _ := filepath.Glob("testdata/*.yaml")
	for _, file := range files {
		raw, err := os.ReadFile(file)
		var cases []testCase
		in := yaml.NewDecoder(strings.NewReader(string(raw)))
		in.KnownFields(true)
		if err := cmp.Or(err, in.Decode(&cases)); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		all = append(all, cases...)
	}
	if len(all) == 0 {
		t.Fatal("there are no cases")
	}
	return all
}

func when(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

// describe puts a reading in the notation of the cases.
func describe(r conversation.Reading) (got testCase) {
	for _, j := range r.Jobs {
		got.Jobs = append(got.Jobs, fmt.Sprint(j.Agent, " ", j.State, when(j.Worked, " worked")))
		if w := j.WrongTurn; w != nil {
			got.Wrong = append(got.Wrong, fmt.Sprintf("%s > %s for %s%s (%s)", j.From, j.Agent, cmp.Or(w.Better, "nobody"), when(!w.Sure, "?"), w.Why))
			if len(got.Wrong) == 1 {
				got.Wasted = w.Wasted
			}
		}
	}
	for _, l := range r.Lessons {
		turn := when(l.Turn.Agent != "", " after "+l.Turn.Agent) + when(l.Turn.Asked, " asked")
		got.Lessons = append(got.Lessons, fmt.Sprint(l.Step, " ", l.Resolver, turn, when(l.Confirmed, " confirmed")))
	}
	return got
}

func check[T comparable](t *testing.T, what string, got, want []T) {
	t.Helper()
	if want != nil && !slices.Equal(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

func TestCases(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			reading := conversation.Read(c.steps(t), c.Reviews)
			got := describe(reading)
			check(t, "wrong turns", got.Wrong, append([]string{}, c.Wrong...))
			check(t, "wasted steps", got.Wasted, c.Wasted)
			check(t, "jobs", got.Jobs, c.Jobs)
			check(t, "lessons", got.Lessons, c.Lessons)
			if c.Turn != nil && reading.Turns["triage"] != *c.Turn {
				t.Errorf("got the turns %+v, want %+v", reading.Turns, *c.Turn)
			}
		})
	}
}
