package history_test

import (
	"reflect"
	"testing"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/history"
	"cadmas/internal/state/store"
)

func TestADecisionComesBackAsItWasStored(t *testing.T) {
	now := time.Date(2026, 3, 1, 9, 30, 0, 123456789, time.UTC)
	h := history.New(store.Memory(), time.Hour, func() time.Time { return now })
	for name, d := range map[string]contract.Decision{
		"with no agent, labels or candidates": {Context: contract.Labels{}, Candidates: []contract.Candidate{}},
		"with a free agent beside one of unknown cost": {
			Agent: new("翻訳/a b"), Context: contract.Labels{"difficulty": "hard"}, Propensity: 1.0 / 3,
			Candidates: []contract.Candidate{{Agent: "翻訳/a b", Mean: 0.1 + 0.2, Cost: new(0.0)}, {Agent: "other", Score: -1e-300}},
		},
	} {
		d.ID, d.Namespace, d.Time = name, "default", now
		want := &history.Entry{Decision: d, Text: "text"}
		if err := h.Add(want, ""); err != nil {
			t.Fatal(err)
		}
		if got, err := h.Get("default", name); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", name, got, err, want)
		}
	}
}
