package main

import (
	"testing"

	"cadmas/plugins/sdk"
	"cadmas/plugins/sdk/plugintest"
)

// The tests run main as a process, and call it as the sidecar does.
func TestMain(m *testing.M) { plugintest.Main(m, main) }

func TestJudge(t *testing.T) {
	judge, err := plugintest.StartJudge(t, map[string]any{"must_contain": "ANSWER:"})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]float64{"ANSWER: 42": 1, "I give up": 0} {
		if verdict, err := judge.Judge(t.Context(), sdk.Task{}, sdk.Result{Text: text}); err != nil || verdict.Score != want {
			t.Errorf("%q: got %v and error %v, want %v", text, verdict.Score, err, want)
		}
	}
}

func TestAnEmptySettingIsRejected(t *testing.T) {
	if _, err := plugintest.StartJudge(t, map[string]any{"must_contain": ""}); err == nil {
		t.Error("the plugin started")
	}
}
