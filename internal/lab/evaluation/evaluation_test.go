package evaluation

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/service"
	"cadmas/internal/team/roles"
	"cadmas/internal/testkit/trainingtest"
)

func madeUp() Study {
	return Study{Tasks: trainingtest.Tasks(), Options: trainingtest.Options(), Splits: 1, Service: service.DefaultSettings()}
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

func TestOnlyAModelThatReadsTheTextTellsQueriesOfOneSkillApart(t *testing.T) {
	table, err := madeUp().Competence(t.Context(), false)
	if err != nil {
		t.Fatal(err)
	}
	const baseline, within = "skill mean plus probe mean", "AUC within backbone and skill"
	if !(table.Mean(baseline, "AUC") > 0.55 && table.Mean(baseline, within) == 0.5 && table.Mean("full model", within) > 0.7) {
		t.Error(table)
	}
}

func TestAUCWithinWeighsGroupsByTheirPairs(t *testing.T) {
	// Two pairs in order, one out of order, and a group with none.
	groups := []predictions{{[]float64{0.1, 0.2, 0.3}, []float64{0, 1, 1}}, {[]float64{0.9, 0.8}, []float64{0, 1}}, {[]float64{0.5}, []float64{1}}}
	if got := aucWithin(groups); got != 2.0/3 {
		t.Errorf("got %v", got)
	}
}

func TestLearningFindsTheBetterFormationAndScoresByTheTrueOutcome(t *testing.T) {
	// The judge passes every answer of the liar.
	study := Study{Options: trainingtest.Options(), Splits: 1, Service: service.DefaultSettings(), Tasks: []dataset.Task{{
		Text: "Add 2 and 2", Outcomes: map[string]float64{"right": 1, "wrong": 0, "liar": 0},
		Costs: map[string]float64{"right": 10, "wrong": 1, "liar": 1}, Verdicts: map[string]float64{"liar": 1},
	}}}
	for _, tt := range []struct {
		solo, team, row    string
		soloShare, success float64
	}{
		{"right", "wrong", "learned, one attempt", 100, 100},
		{"wrong", "right", "learned, one attempt", 0, 100},
		{"wrong", "right", "learned, two attempts", 100, 100},
		{"liar", "right", "learned, two attempts", 100, 0},
	} {
		table, err := study.Learning(t.Context(), tt.solo, tt.team)
		if err != nil || table.Mean(tt.row, "solo first %") != tt.soloShare || table.Mean(tt.row, "accuracy %") != tt.success {
			t.Errorf("%+v: error %v\n%s", tt, err, table)
		}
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
	if !(table.Mean(half, "points over a random mix") > 3) || math.Abs(table.Mean(half, "cost")-650) > 1e-6 {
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
	// The variance is 2, and the error the root of 2 × (1/2 + 1).
	table := Table{Title: "T", shared: 1}
	table.add("row", column{"c", 1}, 1)
	table.add("row", column{"c", 1}, 3)
	if got, want := table.String(), "T\n     c\nrow  2.0 ± 1.7\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
