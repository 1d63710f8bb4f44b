package regextagger

import (
	_ "embed"
	"fmt"
	"os"
	"slices"
)

//go:embed rules.yaml
var defaultRules []byte

// Settings are the plugin's `config` section.
type Settings struct {
	Rules    []Rule   `yaml:"rules" doc:"Further rules; one with the name of an earlier rule replaces it."`
	Files    []string `yaml:"files" doc:"YAML files with a rules list each, read before rules."`
	Defaults bool     `yaml:"defaults" doc:"Whether to start from the default rules."`
}

// DefaultSettings use the default rules alone.
func DefaultSettings() Settings { return Settings{Defaults: true} }

// Rule votes for a skill, for labels or for both when all its conditions hold.
type Rule struct {
	Name    string            `yaml:"name"`
	Skill   string            `yaml:"skill"`
	Context map[string]string `yaml:"context"`
	// Weight is the vote. If it is 0, the rule outweighs the default rules.
	Weight float64 `yaml:"weight"`

	// Words are phrases, matched whole in any letter case, singular or plural.
	// A number in one stands for any number, and a leading ^ for the start of
	// a sentence.
	Words []string `yaml:"words"`
	// Endings lets each word go on with any letters, as Korean words and longer
	// ones in other scripts than Latin always may.
	Endings bool `yaml:"endings"`
	// AtLeast is how many matches of Words are needed.
	AtLeast int `yaml:"at_least"`
	// UpTo is how many different Words may each add Weight.
	UpTo int `yaml:"up_to"`
	// Pattern is an RE2 expression that must match within a line.
	Pattern string `yaml:"pattern"`
	// Metadata maps a key to an expression that its value must match.
	Metadata  map[string]string `yaml:"metadata"`
	MinLength int               `yaml:"min_length"`
	MaxLength int               `yaml:"max_length"`
	// With names earlier rules that must all have fired, and Unless those of
	// which none may have.
	With   []string `yaml:"with"`
	Unless []string `yaml:"unless"`
}

// rules gathers the default rules, the files' and the inline ones, in that
// order.
func (s Settings) rules() ([]Rule, error) {
	var all []Rule
	if s.Defaults {
		var err error
		if all, err = parseRules(defaultRules); err != nil {
			return nil, fmt.Errorf("default rules: %w", err)
		}
	}
	for _, path := range s.Files {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("read rules: %w", err)
		}
		rules, err := parseRules(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all = merge(all, rules)
	}
	return merge(all, s.Rules), nil
}

func merge(rules, more []Rule) []Rule {
	for _, rule := range more {
		if i := slices.IndexFunc(rules, func(r Rule) bool { return r.Name == rule.Name }); i >= 0 && rule.Name != "" {
			rules[i] = rule
		} else {
			rules = append(rules, rule)
		}
	}
	return rules
}
