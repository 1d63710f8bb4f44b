package main

import (
	"testing"

	"cadmas/plugins/sdk"
)

func TestJudge(t *testing.T) {
	judge, err := newJudge(settings{MustContain: "ANSWER:"})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]float64{"ANSWER: 42": 1, "I give up": 0} {
		if verdict, err := judge.Judge(t.Context(), sdk.Task{}, sdk.Result{Text: text}); err != nil || verdict.Score != want {
			t.Errorf("%q: got %v and error %v, want %v", text, verdict.Score, err, want)
		}
	}
}
