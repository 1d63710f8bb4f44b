package main

import (
	"testing"

	"cadmas/plugins/sdk"
	"cadmas/plugins/sdk/plugintest"
)

// The tests run main as a process, and call it as the sidecar does.
func TestMain(m *testing.M) { plugintest.Main(m, main) }

func TestTag(t *testing.T) {
	tagger, err := plugintest.StartTagger(t, map[string]any{"keyword": "refund"})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{"I want a Refund": "billing", "Hello": "general"} {
		if tag, err := tagger.Tag(t.Context(), sdk.Task{Text: text}); err != nil || tag.Skill != want {
			t.Errorf("%q: got %q and error %v, want %q", text, tag.Skill, err, want)
		}
	}
}

func TestAnEmptySettingIsRejected(t *testing.T) {
	if _, err := plugintest.StartTagger(t, map[string]any{"keyword": ""}); err == nil {
		t.Error("the plugin started")
	}
}
