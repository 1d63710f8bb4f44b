package scenario_test

import (
	"testing"

	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/report"
	"cadmas/internal/lab/scenario"
	"cadmas/internal/service"
)

func bundledCases(t *testing.T, name string, o scenario.Overrides) []episode.Case {
	t.Helper()
	s, err := scenario.Load(name)
	if err != nil {
		t.Fatal(err)
	}
	cases, err := s.Cases(service.DefaultSettings(), o)
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestEveryPublishedFigureHasItsRow(t *testing.T) {
	for _, name := range scenario.Bundled() {
		for _, c := range bundledCases(t, name, scenario.Overrides{}) {
			shown := 0
			for _, contender := range c.Contenders {
				if _, ok := c.Published[contender.Name]; ok {
					shown++
				}
			}
			if shown != len(c.Published) {
				t.Errorf("%s, %s: only %d of %v would show", name, c.Name, shown, c.Published)
			}
		}
	}
}

func TestThePapersFirstTableShows(t *testing.T) {
	flip := bundledCases(t, "table1", scenario.Overrides{Policies: []string{"static", "cadmas"}, Seeds: 8})[0]
	comparison, err := episode.Compare(t.Context(), flip, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	rows := report.New("", []episode.Comparison{comparison}).Cases[0].Policies
	if static, cadmas := rows[0].Figures[episode.Misroutes].Mean, rows[1].Figures[episode.Misroutes].Mean; static < 0.95 || cadmas > 0.02 {
		t.Errorf("static misroutes %v and cadmas %v; want nearly all, and under 2%%", static, cadmas)
	}
}
