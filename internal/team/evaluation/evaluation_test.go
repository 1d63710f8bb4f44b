package evaluation

import (
	"math/rand/v2"
	"strings"
	"testing"

	"cadmas/internal/team/roles"
	"cadmas/internal/team/training/trainingtest"
)

func madeUp() Study {
	return Study{Tasks: trainingtest.Tasks(), Options: trainingtest.Options(), Splits: 1}
}

func TestTheModelNeedsBothTheTaskAndTheFingerprint(t *testing.T) {
	table, err := madeUp().Competence(t.Context(), true)
	if err != nil {
		t.Fatal(err)
	}
	full := table.Mean("full model", "AUC")
	if !(full > 0.8 && full > table.Mean("without the task", "AUC") && full > table.Mean("without the fingerprint", "AUC")) {
		t.Error(table)
	}
}

func TestNothingHeldOutIsTrainedOn(t *testing.T) {
	study := madeUp()
	err := study.each(t.Context(), func(p *split) error {
		if got := len(p.corpus.Examples); len(p.test) != 80 || got != 400-80-48 {
			t.Errorf("trained on %d queries and held out %d", got, len(p.test))
		}
		for _, backbone := range p.unseen {
			_, trained := p.corpus.Examples[0].Success[backbone]
			if trained || p.corpus.Fingerprints[backbone] != nil || p.prints[backbone] == nil {
				t.Errorf("%s must be known by its probes alone", backbone)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestTeamsShrinkAsCompetenceRisesUnlessBlind(t *testing.T) {
	sizes, results, err := madeUp().Teams(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if !(sizes.Mean("strong backbones", "middling queries") < sizes.Mean("weak backbones", "middling queries") &&
		sizes.Mean("weak backbones", "easy queries") < sizes.Mean("weak backbones", "hard queries")) {
		t.Error(sizes)
	}
	if results.Mean("competence-blind", "strong: tokens") != results.Mean("competence-blind", "weak: tokens") {
		t.Error(results)
	}
}

func TestEscalationBeatsARandomMixWhereTheTextShowsDifficulty(t *testing.T) {
	// m4 is about even on a usual task, and m7 gains most over it on the hard ones.
	table, err := madeUp().Escalation(t.Context(), "m4", "m7")
	if err != nil {
		t.Fatal(err)
	}
	const half = "50% to the team"
	if !(table.Mean(half, "accuracy %") > table.Mean(half, "random mix: accuracy %")+3) || table.Mean(half, "cost") != 650 {
		t.Error(table)
	}
	if _, err := madeUp().Escalation(t.Context(), "m4", "m9"); err == nil || !strings.Contains(err.Error(), `"m9"`) {
		t.Errorf("got %v", err)
	}
}

func TestBaselinesHaveTheirShapes(t *testing.T) {
	// Six roles, and an edge to the summarizer from each that ends a path.
	want := map[string]int{"single agent": 0, "debate, 3 roles and 2 rounds": 6 + 3, "chain": 5 + 1, "tree": 5 + 1, "complete": 15 + 1}
	for _, s := range shapes(roles.Default(), rand.New(rand.NewPCG(1, 1))) {
		if edges, fixed := want[s.name]; fixed && len(s.team().Edges) != edges {
			t.Errorf("%s has the edges %v, want %d", s.name, s.team().Edges, edges)
		}
	}
}

func TestATableShowsMeansWithTheirStandardError(t *testing.T) {
	table := Table{Title: "T"}
	table.add("row", column{"c", 1}, 1)
	table.add("row", column{"c", 1}, 3)
	if got, want := table.String(), "T\n     c\nrow  2.0 ± 1.0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
