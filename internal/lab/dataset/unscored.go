package dataset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
)

// ReadUnscored returns the tasks in a file that needs no outcomes, such as one
// to collect them for. Each has a text, and there is at least one.
func ReadUnscored(path string) ([]Task, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read tasks: %w", err)
	}
	tasks, err := parse(raw, unscoredJSON, unscoredSheet)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(tasks) == 0 {
		return nil, fmt.Errorf("%s holds no tasks; give each a text and an expected answer", path)
	}
	for i, task := range tasks {
		tasks[i].ID = cmp.Or(task.ID, fmt.Sprint(i+1))
		if strings.TrimSpace(task.Text) == "" {
			return nil, fmt.Errorf("%s: task %q has no text; add one, or remove the task", path, tasks[i].ID)
		}
		if err := validate(task); err != nil {
			return nil, fmt.Errorf("%s: task %q: %w", path, tasks[i].ID, err)
		}
	}
	return tasks, nil
}

func unscoredJSON(text []byte) (tasks []Task, err error) {
	err = eachObject(text, func(in *json.Decoder, _ int) error {
		var given jsonTask
		if err := in.Decode(&given); err != nil {
			return fmt.Errorf("%w; write one JSON object a line", err)
		}
		tasks = append(tasks, Task{
			ID: string(given.ID), Text: string(given.Text), Skill: string(given.Skill), Expected: string(given.Expected),
			Context: texts(given.Context), Metadata: texts(given.Metadata),
		})
		return nil
	})
	return tasks, err
}

func unscoredSheet(text []byte) ([]Task, error) {
	t, err := readTable(text)
	if errors.Is(err, errNoHeader) {
		return nil, errors.New("is neither JSON Lines nor a sheet with a header; name the columns, as in text,expected")
	} else if err != nil {
		return nil, err
	}
	var s sheet
	header, rows := t.header, t.rows
	for _, c := range namedColumns(header.cells) {
		if c.role >= agent {
			c = column{c.heading, metadata, c.heading}
		}
		if c.role != unnamed && slices.ContainsFunc(s.columns, func(d column) bool { return d.role == c.role && d.name == c.name }) {
			return nil, fmt.Errorf("line %d: the column %q holds the same as an earlier one; remove one", header.line, c.heading)
		}
		s.columns = append(s.columns, c)
	}
	for len(rows) > 0 && s.labelsTotals(rows[len(rows)-1]) {
		rows = rows[:len(rows)-1]
	}
	tasks := make([]Task, len(rows))
	for i, r := range rows {
		if tasks[i], err = s.taskOf(r); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	return tasks, nil
}
