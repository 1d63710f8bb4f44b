package main

import (
	"testing"

	"cadmas/plugins/sdk"
)

func TestTag(t *testing.T) {
	tagger, err := newTagger(settings{Keyword: "refund"})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]string{"I want a Refund": "billing", "Hello": "general"} {
		if tag, err := tagger.Tag(t.Context(), sdk.Task{Text: text}); err != nil || tag.Skill != want {
			t.Errorf("%q: got %q and error %v, want %q", text, tag.Skill, err, want)
		}
	}
}
