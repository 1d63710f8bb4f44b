package report_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/report"
)

// comparison has two policies, whose regrets in each round come from regrets.
func comparison(name string, seeds int, regrets func() (float64, float64)) episode.Comparison {
	result := func(regret float64) episode.Result {
		return episode.Result{
			Figures: map[episode.Metric]float64{episode.Regret: regret, episode.Success: 1 - regret, episode.Cost: 2},
			Curve:   []float64{regret, 2 * regret},
			Work:    map[episode.Assignment]episode.Work{{Agent: name, Context: name}: {Tasks: 2, Successes: 1}},
		}
	}
	c := episode.Comparison{Case: episode.Case{Name: name, Contenders: []episode.Contender{{Name: "ours"}, {Name: name}}}, Tasks: 2, Team: 1}
	for range seeds {
		ours, theirs := regrets()
		c.Rounds = append(c.Rounds, episode.Round{
			Contenders: []episode.Result{result(ours), result(theirs)},
			Best:       result(0), Chance: result(0.5), Singles: map[string]episode.Result{name: result(0)},
		})
	}
	return c
}

func width(e *report.Estimate) float64 { return e.Interval[1] - e.Interval[0] }

func TestIntervalsMatchTheoryAndDifferencesArePaired(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	c := report.New("", []episode.Comparison{comparison("other", 900, func() (float64, float64) {
		luck := 0.3 * rng.NormFloat64()
		return luck, luck + 0.1 + 0.03*rng.NormFloat64()
	})}).Cases[0]

	// A 95% interval is 2 × 1.96 × σ/√900 wide.
	if got := width(c.Policies[0].Figures[episode.Regret]); math.Abs(got/0.0392-1) > 0.08 {
		t.Errorf("the interval of the mean is %v wide, want 0.0392", got)
	}
	difference := c.Policies[1].Differences[episode.Regret]
	if got := width(difference); math.Abs(got/0.00392-1) > 0.08 || math.Abs(difference.Mean-0.1) > 0.004 {
		t.Errorf("the difference is %v and %v wide, want 0.1 and 0.00392", difference.Mean, got)
	}
}

func TestOverallRatios(t *testing.T) {
	overall := func(regrets ...[2]float64) *report.Overall {
		var all []episode.Comparison
		for i, pair := range regrets {
			c := comparison("other", 1, func() (float64, float64) { return pair[0], pair[1] })
			c.Name = string(rune('A' + i))
			all = append(all, c)
		}
		return report.New("", all).Overall
	}
	got := overall([2]float64{0.01, 0.08}, [2]float64{0.04, 0.02})
	other := got.Policies[1]
	if math.Abs(other.Ratio.Mean-0.5) > 1e-9 || math.Abs(other.GeometricRatio.Mean-0.5) > 1e-9 || other.Ratio.Interval != nil {
		t.Errorf("got %+v and %+v; want 0.05/0.10 and √(1/8 × 2), without intervals", other.Ratio, other.GeometricRatio)
	}
	if got.Worst.Case != "B" || got.Worst.Ratio.Mean != 2 {
		t.Errorf("got %+v as the worst, want twice in B", got.Worst)
	}
	if got := overall([2]float64{0.01, -0.02}, [2]float64{0.01, 0.01}).Policies[1]; got.Ratio != nil || got.GeometricRatio != nil {
		t.Errorf("a regret below zero must give no ratio; got %+v", got)
	}
}

func TestAUsersNamesStayText(t *testing.T) {
	const name = "</title><script>alert(1)</script>\x1b[2J"
	c := comparison(name, 2, func() (float64, float64) { return 0.1, 0.2 })
	r := report.New(name, []episode.Comparison{c, c})
	var page, text strings.Builder
	if err := report.HTML(&page, r); err != nil {
		t.Fatal(err)
	}
	if err := report.Text(&text, r); err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"<script", "NaN", "ZgotmplZ", "http:", "https:"} {
		if strings.Contains(page.String(), unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
	for _, wanted := range []string{"&lt;script&gt;", "Cumulative regret", "Cost and quality", "<polyline", "<circle"} {
		if !strings.Contains(page.String(), wanted) {
			t.Errorf("the page lacks %q", wanted)
		}
	}
	if got := text.String(); strings.Contains(got, "\x1b") || !strings.Contains(got, "10.00 [10.00, 10.00]") {
		t.Errorf("got\n%s", got)
	}
}
