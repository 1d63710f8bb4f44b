package replay_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/replay"
	"cadmas/internal/lab/report"
	"cadmas/internal/service"
	"cadmas/internal/testkit"
)

func TestVerdictsAreTheFilesUnlessAJudgeIsGiven(t *testing.T) {
	const file = `{"outcomes": {"a": 0.7, "b": 0.2}, "verdicts": {"a": 0, "b": 1}, "costs": {"a": 3, "b": 1}}`
	for name, c := range map[string]struct {
		options  replay.Options
		verdicts []bool
		scores   []float64
	}{
		"one attempt, unjudged": {replay.Options{}, nil, []float64{0.7, 0.2}},
		"the file's":            {replay.Options{Attempts: 2}, []bool{false, true}, []float64{0.7, 0.2}},
		"an exact judge":        {replay.Options{Attempts: 2, Judge: &replay.Judge{}}, []bool{true, false}, []float64{0.7, 0.2}},
		"a pass mark":           {replay.Options{Attempts: 2, Judge: &replay.Judge{}, PassMark: 0.2}, []bool{true, true}, []float64{1, 1}},
	} {
		c.options.SuccessRuns = 20
		e := tagged(t, file, c.options).Episode(1)
		if got := e.Steps[0]; !slices.Equal(got.Verdicts, c.verdicts) || !slices.Equal(got.Scores, c.scores) || e.SuccessValue != 60 {
			t.Errorf("%s: got %+v at a value of %v", name, got, e.SuccessValue)
		}
	}
}

func TestASimulatedJudgeErrsAtItsRates(t *testing.T) {
	file := strings.Repeat(`{"outcomes": {"right": 1, "wrong": 0}}`+"\n", 2000)
	set, err := read(t, file, replay.Options{Attempts: 2, Judge: &replay.Judge{FalsePass: 0.2, FalseFail: 0.1}})
	if err != nil {
		t.Fatal(err)
	}
	var passed [2]float64
	for _, step := range set.Episode(1).Steps {
		for agent, verdict := range step.Verdicts {
			if verdict {
				passed[agent] += 1.0 / 2000
			}
		}
	}
	if math.Abs(passed[0]-0.9) > 0.03 || math.Abs(passed[1]-0.2) > 0.03 {
		t.Errorf("it passed %v of right and wrong answers", passed)
	}
}

func TestWrongJudgesAreRefused(t *testing.T) {
	for want, o := range map[string]replay.Options{
		"the limit is 10":   {Attempts: 11},
		"add --attempts":    {Judge: &replay.Judge{}},
		"write 20% as 0.2":  {Attempts: 2, Judge: &replay.Judge{FalsePass: 20}},
		"--pass-mark is 85": {PassMark: 85},
		"--success-runs":    {SuccessRuns: math.NaN()},
		"lacks a verdict":   {Attempts: 2},
	} {
		if _, err := read(t, `{"outcomes": {"a": 1, "b": 0}, "verdicts": {"a": 1}}`, o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The results page has these figures over more seeds.
func TestEscalationBeatsTheBestSingleAgentForLess(t *testing.T) {
	o := replay.Options{Team: 4, Shuffle: true, Tags: replay.File, Attempts: 3, SuccessRuns: 20}
	sets, err := replay.Read([]string{testkit.Data(t, "checked-methods.jsonl")}, o)
	if err != nil {
		t.Fatal(err)
	}
	contenders, err := episode.Policies(service.DefaultSettings(), nil)
	if err != nil {
		t.Fatal(err)
	}
	comparison, err := episode.Compare(t.Context(), sets[0].Case(8, contenders...), 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := report.New("", []episode.Comparison{comparison}).Cases[0]
	got, best := c.Policies[0].Figures, c.Best.Figures
	if gain, cost := got[episode.Success].Mean-best[episode.Success].Mean, got[episode.Cost].Mean/best[episode.Cost].Mean; gain < 0.025 || cost > 0.45 {
		t.Errorf("it gains %.3f at %.2f of the cost", gain, cost)
	}
}
