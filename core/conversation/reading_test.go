package conversation_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cadmas/core/conversation"
	"cadmas/core/triage"
)

const bounce = "user: I want my money back\ntriage > sales\nsales > triage\ntriage > refunds\nrefunds tool\nrefunds replies\n"

func TestEveryRequestOfALongSessionCounts(t *testing.T) {
	reading := conversation.Read(testCase{Steps: strings.Repeat(bounce, 70)}.steps(t), nil)
	got := describe(reading)
	check(t, "wrong turns", got.Wrong, slices.Repeat([]string{"triage > sales for refunds (no_work)"}, 70))
	if len(got.Lessons) != 70 || slices.ContainsFunc(reading.Lessons, func(l conversation.Lesson) bool { return l.Resolver != "refunds" }) {
		t.Errorf("got the lessons %q", got.Lessons)
	}
}

// babble returns steps that follow no rule.
func babble(rng *rand.Rand, n int) []conversation.Step {
	types := []conversation.Type{
		conversation.User, conversation.Handoff, conversation.Handoff, conversation.Handoff, conversation.Call,
		conversation.Tool, conversation.Reply, conversation.Reply, conversation.Failure,
	}
	agents, texts := []string{"a", "b", "c", "d"}, []string{"", "refund the kettle", "where is my lamp"}
	sometimes := func(value string) string { return when(rng.IntN(6) == 0, value) }
	steps, holder := make([]conversation.Step, n), "a"
	for i := range steps {
		s := conversation.Step{ID: strconv.Itoa(i), Time: int64(i+rng.IntN(3)) * int64(time.Second), Type: types[rng.IntN(len(types))], Agent: holder}
		s.After, s.Parent, s.Gap = sometimes(strconv.Itoa(rng.IntN(n))), sometimes(strconv.Itoa(rng.IntN(n))), rng.IntN(40) == 0
		if s.Type == conversation.Handoff || s.Type == conversation.Call {
			s.To, s.Specialists, s.Task = agents[rng.IntN(4)], agents[rng.IntN(5):], conversation.SketchOf(texts[rng.IntN(3)])
			holder = s.To
		} else if rng.IntN(4) == 0 {
			holder = agents[rng.IntN(4)]
		}
		if s.Type == conversation.User {
			s.Text, s.Opinion = texts[rng.IntN(3)], triage.Opinion{Fit: map[string]float32{"a": 0, "b": -5 * rng.Float32(), "c": -5 * rng.Float32()}}
		}
		steps[i] = s
	}
	return steps
}

func ordered(steps []conversation.Step) (in []conversation.Step) {
	for _, at := range conversation.Order(steps) {
		in = append(in, steps[at])
	}
	return in
}

// resend repeats some steps, and shuffles all.
func resend(rng *rand.Rand, steps []conversation.Step) []conversation.Step {
	all := slices.Concat(steps, steps[rng.IntN(len(steps)):], steps[:rng.IntN(len(steps))])
	rng.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

func TestRepeatingAndReorderingStepsChangesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range readCases(t) {
		if steps := c.steps(t); !reflect.DeepEqual(ordered(resend(rng, steps)), steps) {
			t.Errorf("%s: the order changed", c.Name)
		}
	}
	for range 500 {
		steps := babble(rng, 1+rng.IntN(40))
		if got, want := ordered(resend(rng, steps)), ordered(steps); len(got) != len(steps) || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v\nwant %+v", got, want)
		}
	}
}

func TestAnyStepsGiveAReadingThatHoldsTogether(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		steps := babble(rng, 1+rng.IntN(40))
		reviews := conversation.Reviews{strconv.Itoa(rng.IntN(40)): []string{"", "a", "b"}[rng.IntN(3)]}
		if problem := problemOf(conversation.Read(steps, reviews), steps); problem != "" {
			t.Fatalf("%s, with %v in %+v", problem, reviews, steps)
		}
	}
}

func problemOf(r conversation.Reading, steps []conversation.Step) string {
	var owned, taught []int
	possible := map[int]bool{}
	for i, j := range r.Jobs {
		owned = append(owned, j.Steps...)
		switch w := j.WrongTurn; {
		case j.Previous >= i || (i > 0 && j.Step <= r.Jobs[i-1].Step) || !slices.Contains(j.Steps, j.Step):
			return fmt.Sprint("job ", i, " is out of order")
		case w != nil && (w.Better == j.Agent || (w.Sure && j.Worked)):
			return fmt.Sprint("job ", i, " is both right and wrong")
		case w != nil && !w.Sure:
			possible[j.Step] = true
		}
	}
	for _, l := range r.Lessons {
		if taught = append(taught, l.Step); possible[l.Step] || l.Resolver == "" || steps[l.Message].Text == "" {
			return fmt.Sprint("step ", l.Step, " teaches without ground")
		}
	}
	for _, positions := range [][]int{owned, taught} {
		if len(slices.Compact(slices.Sorted(slices.Values(positions)))) != len(positions) {
			return "a step counts twice"
		}
	}
	return ""
}

func TestAHostWhoseClockIsBehindLosesNothing(t *testing.T) {
	for _, agent := range []string{"sales", "refunds", "sales refunds"} {
		for _, chained := range []bool{false, true} {
			steps := testCase{Steps: bounce}.steps(t)
			for i := range steps {
				if slices.Contains(strings.Fields(agent), steps[i].Agent) {
					steps[i].Time -= int64(30 * time.Second)
				}
				steps[i].After = when(chained && i > 0, strconv.Itoa(i-1))
			}
			check(t, fmt.Sprint(agent, " behind, with after ", chained), conversation.Order(steps), []int{0, 1, 2, 3, 4, 5})
		}
	}
}

func TestAsks(t *testing.T) {
	for text, want := range map[string]bool{
		"Shall I book it?": true, "Which one?\n1. Red\n2. Blue": true, "要预订吗？": true, "هل أحجز؟": true, "Να το κλείσω;": true,
		"Done; see https://example.com/?order=17": false, "<think>Is it mine?</think>Done.": false, "": false,
	} {
		if conversation.Asks(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
}

// BenchmarkRead reports the time for each step, which must not grow with their number.
func BenchmarkRead(b *testing.B) {
	shapes := map[string]string{
		"requests": bounce, "one message": "triage > sales\nsales > triage\n", "nested calls": "triage calls sales: x\nsales calls triage: x\n",
	}
	for name, shape := range shapes {
		for _, n := range []int{1000, 10_000} {
			steps := testCase{Steps: strings.Repeat(shape, n/strings.Count(shape, "\n"))}.steps(b)
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					conversation.Read(ordered(steps), nil)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(steps)), "ns/step")
			})
		}
	}
}
