// This is a Cadmas tagger: it says what kind of work a task is.
package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"cadmas/plugins/sdk"
)

// settings are the plugin's `config` section in the sidecar's YAML file.
type settings struct {
	Keyword string `yaml:"keyword"`
}

type tagger struct{ keyword string }

var _ sdk.Tagger = tagger{}

func main() { sdk.ServeTagger(settings{Keyword: "refund"}, newTagger) }

// An error here stops the sidecar's start, with this message.
func newTagger(s settings) (tagger, error) {
	if s.Keyword == "" {
		return tagger{}, errors.New("keyword is empty: give it a word")
	}
	return tagger{strings.ToLower(s.Keyword)}, nil
}

// Tag is called for many tasks at once.
func (t tagger) Tag(ctx context.Context, task sdk.Task) (sdk.Tag, error) {
	slog.DebugContext(ctx, "tagging", "bytes", len(task.Text))
	labels := map[string]string{"difficulty": "easy"}
	if len(task.Text) > 500 {
		labels["difficulty"] = "hard"
	}
	if strings.Contains(strings.ToLower(task.Text), t.keyword) {
		return sdk.Tag{Skill: "billing", Context: labels, Confidence: 0.9, Rules: []string{"keyword"}}, nil
	}
	return sdk.Tag{Skill: "general", Context: labels}, nil
}
