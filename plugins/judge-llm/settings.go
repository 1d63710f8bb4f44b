package llmjudge

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"cadmas/plugins/llm"
)

const minInputBytes = 1 << 10

// Settings are the plugin's `config` section.
type Settings struct {
	llm.Config    `yaml:",inline"`
	Rubric        string  `yaml:"rubric" doc:"What a result must do to pass, in plain words."`
	Sample        float64 `yaml:"sample" doc:"The share of results to grade; the judge abstains on the rest."`
	Price         Price   `yaml:"price" doc:"What a million tokens cost, in money, like the outcomes' costs."`
	MaxInputBytes int     `yaml:"max_input_bytes" doc:"The most that the model reads of a task, its result and its transcript together."`
	MaxReason     int     `yaml:"max_reason" doc:"The most characters of the reason, for small models that never end it; 0 sets no bound, since some endpoints refuse one."`
}

// Price is that of a million tokens.
type Price struct {
	Input  float64 `yaml:"input"`
	Output float64 `yaml:"output"`
}

// DefaultSettings lack only the endpoint and the model.
func DefaultSettings() Settings {
	return Settings{
		Config:        llm.Config{Retries: 2, Temperature: new(0.0), MaxTokens: 4096},
		Rubric:        "The result is correct, and does all that the task asks.",
		Sample:        1,
		MaxInputBytes: 64 << 10,
	}
}

func (s Settings) validate() error {
	isPrice := func(x float64) bool { return x >= 0 && !math.IsInf(x, 0) }
	isShare := s.Sample > 0 && s.Sample <= 1
	switch {
	case strings.TrimSpace(s.Rubric) == "":
		return errors.New("rubric is empty: say in plain words what a result must do to pass")
	case !isShare:
		return fmt.Errorf("sample is %v: use a share above 0 and up to 1, such as 0.1 for one result in ten", s.Sample)
	case !isPrice(s.Price.Input) || !isPrice(s.Price.Output):
		return errors.New("price must give what a million tokens cost, such as {input: 0.15, output: 0.6}")
	case s.MaxReason < 0:
		return errors.New("max_reason cannot be negative")
	case s.MaxInputBytes < minInputBytes:
		return fmt.Errorf("max_input_bytes is %d: use at least %d", s.MaxInputBytes, minInputBytes)
	}
	return nil
}
