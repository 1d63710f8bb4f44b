package dataset

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// LoadAny reads recorded outcomes, a log of them, or tasks that have none. A .txt
// file that is none of those has a task on each line.
func LoadAny(path string) (File, error) {
	return readFile(path, func(raw []byte) (File, error) {
		file, err := parseFile(raw)
		if err == nil {
			return file, nil
		}
		if log, _ := parseLog(raw); log.Runs != nil {
			for _, r := range log.Runs {
				r.Task.Outcomes = map[string]float64{r.Agent: r.Task.Outcomes[r.Agent]}
				file.Tasks = append(file.Tasks, r.Task)
			}
			file.Notes = append(log.Notes, "Read it as a log, with a task for each run.")
			return file, nil
		}
		switch {
		case errors.Is(err, errNoHeader) && filepath.Ext(path) == ".txt":
			file.Tasks, err = parse(raw, unscoredLines, unscoredLines)
		case errors.Is(err, errNoOutcomes), errors.Is(err, errNoHeader):
			file.Tasks, err = parse(raw, unscoredJSON, unscoredSheet)
			file.Notes = []string{"Read it without scores, since some or all of its tasks have none."}
		}
		return file, cmp.Or(err, checkUnscored(file.Tasks))
	})
}

// ReadUnscored returns the tasks in a file that needs no outcomes, such as one
// to collect them for. Each has a text, and there is at least one.
func ReadUnscored(path string) ([]Task, error) {
	return readFile(path, func(raw []byte) ([]Task, error) {
		tasks, err := parse(raw, unscoredJSON, unscoredSheet)
		if err = cmp.Or(err, checkUnscored(tasks)); err != nil {
			return nil, err
		}
		if at := slices.IndexFunc(tasks, func(t Task) bool { return strings.TrimSpace(t.Text) == "" }); at >= 0 {
			return nil, fmt.Errorf("task %q has no text; add one, or remove the task", tasks[at].ID)
		}
		return tasks, nil
	})
}

// checkUnscored also gives each task an id.
func checkUnscored(tasks []Task) error {
	for i, task := range tasks {
		tasks[i].ID = cmp.Or(task.ID, fmt.Sprint(i+1))
		if err := validate(task); err != nil {
			return fmt.Errorf("task %q: %w", tasks[i].ID, err)
		}
	}
	if !slices.ContainsFunc(tasks, func(t Task) bool { return t.Text != "" || t.Skill != "" || t.Expected != "" }) {
		return errors.New("holds no tasks; give each a text")
	}
	return nil
}

func unscoredLines(text []byte) (tasks []Task, _ error) {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 {
			tasks = append(tasks, Task{Text: string(line)})
		}
	}
	return tasks, nil
}

func unscoredJSON(text []byte) (tasks []Task, err error) {
	err = eachObject(text, func(in *json.Decoder, _ int) error {
		_, task, err := decodeUnscored(in)
		tasks = append(tasks, task)
		return err
	})
	return tasks, err
}

func unscoredSheet(text []byte) ([]Task, error) {
	// A sheet of texts alone needs a second heading to be found.
	if first, rest, _ := bytes.Cut(text, []byte("\n")); slices.ContainsFunc(namedColumns([]string{strings.Trim(string(first), `"`)}), isText) {
		text = slices.Concat(first, []byte("\tskill\n"), rest)
	}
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

func isText(c column) bool { return c.role == text }
