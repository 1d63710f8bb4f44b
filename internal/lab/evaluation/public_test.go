// Twenty trainings take too long under the race detector.
//go:build !race

package evaluation

import (
	"testing"

	"cadmas/internal/lab/dataset"
	"cadmas/internal/testkit"
	"cadmas/internal/testkit/trainingtest"
)

func TestPublicDataReachesTheStatedAUC(t *testing.T) {
	for file, least := range map[string]float64{"zeroeval.jsonl": 0.83, "mmlu-pro.jsonl": 0.70} {
		tasks, err := dataset.Read(testkit.Data(t, file))
		if err != nil {
			t.Fatal(err)
		}
		table, err := Study{Tasks: tasks, Options: trainingtest.Options(), Splits: 10}.Competence(t.Context(), false)
		if err != nil {
			t.Fatal(err)
		}
		if t.Log(file, table); !(table.Mean("full model", "AUC") >= least) {
			t.Errorf("%s: want an AUC of at least %v", file, least)
		}
	}
}
