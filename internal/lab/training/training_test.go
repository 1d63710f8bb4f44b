package training_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"cadmas/core"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/execution"
	"cadmas/internal/lab/training"
	"cadmas/internal/testkit/trainingtest"
)

func TestTheSeedDecidesTheModel(t *testing.T) {
	train := func(seed uint64) string {
		options := trainingtest.Options()
		options.Seed = seed
		model, err := training.Train(t.Context(), trainingtest.Tasks(), options)
		if err != nil {
			t.Fatal(err)
		}
		model.Seed = 0
		data, _ := json.Marshal(model)
		return string(data)
	}
	if first := train(1); first != train(1) || first == train(2) {
		t.Error("the same seed must give the same model, and another seed another")
	}
}

func TestProbesAndRepeatedTextsAreNotTrainedOn(t *testing.T) {
	tasks := trainingtest.Tasks()
	corpus, err := training.Prepare(t.Context(), append(tasks, tasks...), trainingtest.Options())
	if err != nil || len(corpus.Examples) != len(tasks)-48 {
		t.Errorf("got %d examples from %d texts, error %v", len(corpus.Examples), len(tasks), err)
	}
}

type runner func(backbone string) error

func (r runner) Run(_ context.Context, _ core.Team, backbone string, _ dataset.Task) (execution.Result, error) {
	return execution.Result{}, r(backbone)
}

func TestRealRolloutsUseOnlyTheNamedBackbones(t *testing.T) {
	options, runs := trainingtest.Options(), map[string]int{}
	options.Backbones, options.Runner = []string{"m1"}, runner(func(backbone string) error { runs[backbone]++; return nil })
	model, err := training.Train(t.Context(), trainingtest.Tasks(), options)
	if err != nil || model.Simulated || len(runs) != 1 || runs["m1"] != options.Rollouts {
		t.Errorf("got the runs %v, error %v", runs, err)
	}
}

func TestTrainNamesWhatIsWrong(t *testing.T) {
	stranger := trainingtest.Options()
	stranger.Backbones = []string{"m9"}
	for _, tt := range []struct {
		tasks   []dataset.Task
		options training.Options
		want    string
	}{
		{[]dataset.Task{{Outcomes: map[string]float64{"a": 1}}}, trainingtest.Options(), "no task has a text"},
		{trainingtest.Tasks()[:30], trainingtest.Options(), "needs 48 probes"},
		{trainingtest.Tasks(), stranger, `the solo outcomes of "m9"`},
	} {
		if _, err := training.Train(t.Context(), tt.tasks, tt.options); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("got %v, want %q", err, tt.want)
		}
	}
}

func TestTrainingStopsWhenInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := training.Train(ctx, trainingtest.Tasks(), trainingtest.Options()); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
