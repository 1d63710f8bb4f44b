package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Write writes tasks as JSON Lines, which [Read] reads back.
func Write(w io.Writer, tasks ...Task) error {
	out := json.NewEncoder(w)
	out.SetEscapeHTML(false)
	for _, task := range tasks {
		if err := out.Encode(task); err != nil {
			return fmt.Errorf("write task %q: %w", task.ID, err)
		}
	}
	return nil
}

// scalar is any JSON value as text, so that an id may be a number and a score
// may be true. Null is empty.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

type jsonTask struct {
	ID, Text, Skill, Expected          scalar
	Context, Metadata, Outcomes, Costs map[string]scalar
}

// parseJSON reads a stream of objects, or one array of them.
func parseJSON(text []byte) ([]Task, error) {
	in := json.NewDecoder(bytes.NewReader(text))
	if bytes.TrimSpace(text)[0] == '[' {
		_, _ = in.Token() // the bracket that was just seen
	}
	var tasks []Task
	for in.More() {
		start := int(in.InputOffset())
		task, err := decodeTask(in)
		if err != nil {
			start = len(text) - len(bytes.TrimLeft(text[start:], ", \t\r\n"))
			return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(text[:start], []byte("\n")), err)
		}
		tasks = append(tasks, task)
	}
	if rest := bytes.TrimSpace(text[in.InputOffset():]); len(rest) > 0 && string(rest) != "]" {
		return nil, fmt.Errorf("has a stray bracket after task %d; write one JSON object a line", len(tasks))
	}
	return tasks, nil
}

func decodeTask(in *json.Decoder) (Task, error) {
	var given jsonTask
	if err := in.Decode(&given); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return Task{}, fmt.Errorf(`%s is a JSON %s; use an object, such as {"name": 1}`, wrong.Field, wrong.Value)
		}
		return Task{}, fmt.Errorf("%w; write one JSON object a line, with null for a missing number", err)
	}
	if given.Outcomes == nil {
		return Task{}, errors.New(`the task has no outcomes; add them as "outcomes": {"agent": 1}`)
	}
	task := Task{
		ID: string(given.ID), Text: string(given.Text), Skill: string(given.Skill), Expected: string(given.Expected),
		Context: texts(given.Context), Metadata: texts(given.Metadata),
	}
	var err error
	if task.Outcomes, err = numbers(given.Outcomes, "score", decimalPoint.score); err != nil {
		return Task{}, err
	}
	if task.Costs, err = numbers(given.Costs, "cost", decimalPoint.number); err != nil {
		return Task{}, err
	}
	return task, task.validate()
}

func texts(given map[string]scalar) map[string]string {
	if given == nil {
		return nil
	}
	all := make(map[string]string, len(given))
	for name, value := range given {
		if value != "" {
			all[name] = string(value)
		}
	}
	return all
}

func numbers(given map[string]scalar, what string, parse func(string) (float64, error)) (map[string]float64, error) {
	if given == nil {
		return nil, nil
	}
	all := make(map[string]float64, len(given))
	for _, agent := range slices.Sorted(maps.Keys(given)) {
		if blank(string(given[agent])) {
			continue
		}
		value, err := parse(string(given[agent]))
		if err != nil {
			return nil, fmt.Errorf("the %s of %q: %w", what, agent, err)
		}
		all[agent] = value
	}
	return all, nil
}
