package llmtagger

import (
	"errors"
	"fmt"
	"slices"

	"cadmas/plugins/llm"
)

const maxLabels = 8

// Settings are the plugin's `config` section.
type Settings struct {
	llm.Config  `yaml:",inline"`
	Skills      []string            `yaml:"skills" doc:"The skills to choose from while no agent declares any."`
	Labels      map[string][]string `yaml:"labels" doc:"Each label of the context with its values; the default is the paper's three."`
	Concurrency int                 `yaml:"concurrency" doc:"How many requests may be open at once."`
	Cache       int                 `yaml:"cache" doc:"How many answers are remembered."`
}

// DefaultSettings lack only the endpoint and the model.
func DefaultSettings() Settings {
	return Settings{
		Config:      llm.Config{Retries: 2, Temperature: new(0.0), MaxTokens: 2048},
		Skills:      []string{"code", "math", "research", "writing", "data", "general"},
		Concurrency: 4,
		Cache:       4096,
	}
}

// paperLabels stand in for labels that are left out. As a default they would
// be merged with the user's instead of replaced by them.
var paperLabels = map[string][]string{
	"difficulty": {"easy", "medium", "hard"},
	"dependency": {"isolated", "chained"},
	"tool_use":   {"no", "yes"},
}

func (s Settings) validate() error {
	switch {
	case len(s.Skills) == 0 || slices.Contains(s.Skills, ""):
		return errors.New("skills must name at least one skill, and no empty one")
	case len(s.Labels) > maxLabels:
		return fmt.Errorf("labels has %d entries: a context holds at most %d", len(s.Labels), maxLabels)
	case s.Concurrency < 1 || s.Cache < 1:
		return errors.New("concurrency and cache must each be at least 1")
	}
	for label, values := range s.Labels {
		if len(values) == 0 || slices.Contains(values, "") {
			return fmt.Errorf("labels.%s must list its values", label)
		}
		if allowed, ok := paperLabels[label]; ok && slices.ContainsFunc(values, func(v string) bool { return !slices.Contains(allowed, v) }) {
			return fmt.Errorf("labels.%s takes only %v: use another name for a label with other values", label, allowed)
		}
	}
	return nil
}
