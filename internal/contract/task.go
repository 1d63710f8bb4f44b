package contract

import (
	"cmp"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"cadmas/core"
)

// Task is a piece of work. The tagger supplies a missing skill or context.
type Task struct {
	Text  string `json:"text,omitempty"`
	Skill string `json:"skill,omitempty"`
	// Context is nil when it is missing. An empty one is the bucket with no labels.
	Context  Labels         `json:"context,omitzero"`
	Metadata map[string]any `json:"metadata,omitempty"`
	// FromAgent says that an agent wrote the task, and no user. It is read and not kept.
	FromAgent bool `json:"from_agent,omitempty"`
}

func (t *Task) check() error {
	_, err := t.Context.Parse("task.context")
	return cmp.Or(checkSkill("task.skill", t.Skill), err)
}

// AnySkill among an agent's skills declares them all.
const AnySkill = "*"

// CleanSkill returns the one spelling of a skill.
func CleanSkill(skill string) string {
	return norm.NFC.String(strings.ToLower(strings.TrimSpace(skill)))
}

func checkSkill(field, skill string) error {
	if CleanSkill(skill) == AnySkill {
		return InvalidField.Errorf("%s is %q, which only an agent can declare; name a skill or leave it out", field, AnySkill)
	}
	return checkOptional(field, skill)
}

// Labels is a context as JSON gives it.
type Labels map[string]string

// UnmarshalJSON takes numbers, true and false as the text that spells them.
func (l *Labels) UnmarshalJSON(data []byte) error {
	var raw map[string]jsontext.Value
	if err := jsonv2.Unmarshal(data, &raw, lenient); err != nil {
		return InvalidField.Errorf(`context must be an object of labels, such as {"difficulty": "hard"}`)
	}
	if raw == nil {
		return nil
	}
	*l = make(Labels, len(raw))
	for name, value := range raw {
		switch value.Kind() {
		case '{', '[', 'n':
			return InvalidField.Errorf("context.%.80s must be a string, a number, true or false", name)
		case '"':
			value, _ = jsontext.AppendUnquote(nil, value) // it mends invalid UTF-8, as encoding/json does
		}
		(*l)[name] = string(value)
	}
	return nil
}

var lenient = jsonv2.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// Parse returns the context, or a problem that names field.
func (l Labels) Parse(field string) (core.Context, error) {
	if len(l) > core.MaxLabels {
		return core.Context{}, LimitExceeded.Errorf("%s has %d labels, and the limit is %d; keep those that matter most", field, len(l), core.MaxLabels)
	}
	for name, value := range l {
		if max(len(name), len(value)) > MaxNameBytes {
			return core.Context{}, LimitExceeded.Errorf("%s has a label or value longer than the limit of %d bytes; shorten it", field, MaxNameBytes)
		}
	}
	context, err := core.NewContext(l)
	if err != nil {
		return core.Context{}, InvalidField.Errorf("%s %v", field, err)
	}
	return context, nil
}
