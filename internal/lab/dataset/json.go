package dataset

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"cadmas/internal/spelling"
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
	ID, Text, Skill, Expected                    scalar
	Context, Metadata, Outcomes, Costs, Verdicts map[string]scalar
}

// decodeUnscored returns the next object as it was given, and as a task without its numbers.
func decodeUnscored(in *json.Decoder) (j jsonTask, _ Task, err error) {
	err = in.Decode(&j)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return j, Task{}, fmt.Errorf(`%s is a JSON %s; use an object, such as {"name": 1}`, wrong.Field, wrong.Value)
	} else if err != nil {
		return j, Task{}, fmt.Errorf("%w; write one JSON object a line, with null for a missing number", err)
	}
	return j, Task{ID: string(j.ID), Text: string(j.Text), Skill: string(j.Skill), Expected: string(j.Expected), Context: texts(j.Context), Metadata: texts(j.Metadata)}, nil
}

// Objects passes decode each object of a file of JSON Lines, or of one JSON array.
// An error names the file and the line.
func Objects(path string, decode func(*json.Decoder) error) error {
	_, err := readFile(path, func(raw []byte) (any, error) {
		return parse(raw,
			func(text []byte) (any, error) {
				return nil, eachObject(text, func(in *json.Decoder, _ int) error { return decode(in) })
			},
			func([]byte) (any, error) { return nil, errors.New("is not JSON; write one JSON object a line") })
	})
	return err
}

// eachObject calls decode for each of a stream of objects, or of one array of them.
func eachObject(text []byte, decode func(in *json.Decoder, line int) error) error {
	in := json.NewDecoder(bytes.NewReader(text))
	if bytes.TrimSpace(text)[0] == '[' {
		_, _ = in.Token() // the bracket that was just seen
	}
	line, counted := 1, 0
	for in.More() {
		start := len(text) - len(bytes.TrimLeft(text[in.InputOffset():], ", \t\r\n"))
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		if err := decode(in, line); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	if rest := bytes.TrimSpace(text[in.InputOffset():]); len(rest) > 0 && string(rest) != "]" {
		return fmt.Errorf("has a stray bracket after the object on line %d; write one JSON object a line", line)
	}
	return nil
}

func parseJSON(text []byte) (file File, err error) {
	err = eachObject(text, func(in *json.Decoder, _ int) error {
		task, err := decodeTask(in)
		file.Tasks = append(file.Tasks, task)
		return err
	})
	return file, err
}

// jsonTable reads objects as rows, with a column for each field. The fields of
// an object inside one have headings such as outcomes.NAME.
func jsonTable(text []byte) (table, error) {
	t := table{header: row{line: 1}, separator: ',', exact: true}
	position := map[string]int{}
	err := eachObject(text, func(in *json.Decoder, line int) error {
		var object map[string]json.RawMessage
		if err := in.Decode(&object); err != nil {
			return fmt.Errorf("%w; write one JSON object a line", err)
		}
		r := row{line: line}
		flatten("", object, func(heading, cell string) {
			at, known := position[heading]
			if !known {
				at, position[heading] = len(position), len(position)
				t.header.cells = append(t.header.cells, heading)
			}
			r.cells = append(r.cells, make([]string, max(0, at+1-len(r.cells)))...)
			r.cells[at] = cell
		})
		t.rows = append(t.rows, r)
		return nil
	})
	return t, err
}

func flatten(prefix string, object map[string]json.RawMessage, visit func(heading, cell string)) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		var inner map[string]json.RawMessage
		switch value := object[name]; {
		case prefix != "" || value[0] != '{' || json.Unmarshal(value, &inner) != nil:
			var cell scalar
			_ = cell.UnmarshalJSON(value) // the decoder has checked its syntax
			visit(prefix+name, string(cell))
		case name == "task": // as in the API's outcomes
			flatten("", inner, visit)
		default:
			flatten(name+".", inner, visit)
		}
	}
}

func decodeTask(in *json.Decoder) (Task, error) {
	given, task, err := decodeUnscored(in)
	if err != nil {
		return Task{}, err
	}
	if given.Outcomes == nil {
		return Task{}, fmt.Errorf(`the task has %w; add them as "outcomes": {"agent": 1}`, errNoOutcomes)
	}
	if task.Outcomes, err = numbers(given.Outcomes, "score", decimalPoint.score); err != nil {
		return Task{}, err
	}
	if task.Costs, err = numbers(given.Costs, "cost", decimalPoint.number); err != nil {
		return Task{}, err
	}
	if task.Verdicts, err = numbers(given.Verdicts, "verdict", decimalPoint.score); err != nil {
		return Task{}, err
	}
	return task, validate(task)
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
		all[spelling.Name(agent)] = value
	}
	return all, nil
}
