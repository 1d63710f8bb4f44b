package dataset

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

type row struct {
	line  int
	cells []string
}

func (r row) cell(at int) string {
	if at >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[at])
}

// sheet gathers the tasks of a CSV file, row by row.
type sheet struct {
	columns  []column
	long     bool
	notation notation
	tasks    []Task
	// position finds the task that a row of a long sheet adds to.
	position map[string]int
}

func parseSheet(text []byte) ([]Task, error) {
	header, rows, separator, err := split(text)
	if err != nil {
		return nil, err
	}
	s := sheet{position: map[string]int{}}
	if s.columns, s.long, err = columnsOf(header.cells, rows); err != nil {
		return nil, fmt.Errorf("line %d: %w", header.line, err)
	}
	s.notation = s.notationOf(rows, separator)
	for _, r := range rows {
		if err := s.add(r); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	return s.tasks, nil
}

// headerWithin is how many rows of titles may stand above the header.
const headerWithin = 50

// split finds the header, and with it the separator, and returns the rows of data.
func split(text []byte) (header row, rows []row, separator rune, err error) {
	for _, separator := range ",;\t|" {
		in := csv.NewReader(bytes.NewReader(text))
		in.Comma, in.FieldsPerRecord, in.TrimLeadingSpace = separator, -1, separator != '\t'
		for range headerWithin {
			if cells, err := in.Read(); err == nil && isHeader(cells) {
				line, _ := in.FieldPos(0)
				rows, err := readRows(in, cells)
				return row{line, cells}, rows, separator, err
			}
		}
	}
	return row{}, nil, 0, errors.New("is neither JSON Lines nor a sheet with a header; start JSON Lines with its first object, or name a sheet's columns, as in text,agent-a,agent-b or text,agent,score")
}

// summary matches the first cell of a row of totals under a table.
var summary = regexp.MustCompile(`(?i)^(grand )?(totals?|sum|average|mean):?$`)

func readRows(in *csv.Reader, header []string) ([]row, error) {
	var rows []row
	for {
		cells, err := in.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, fmt.Errorf(`%w; put a cell that holds quotes or separators in quotes, and double the quotes inside it`, err)
		}
		line, _ := in.FieldPos(0)
		first := slices.IndexFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
		if first < 0 || summary.MatchString(strings.TrimSpace(cells[first])) || slices.Equal(cells, header) {
			continue
		}
		if len(cells) > len(header) && strings.TrimSpace(strings.Join(cells[len(header):], "")) != "" {
			return nil, fmt.Errorf("line %d: has %d cells and the header %d; put a cell that holds the separator in quotes", line, len(cells), len(header))
		}
		rows = append(rows, row{line, cells})
	}
}

// notationOf returns the decimal mark that the sheet's numbers show. Failing
// that, a program that separates with commas writes decimal points.
func (s *sheet) notationOf(rows []row, separator rune) notation {
	for _, r := range rows {
		for i, c := range s.columns {
			if c.role != score && c.role != cost {
				continue
			}
			if shown := shownBy(r.cell(i)); shown != undecided {
				return shown
			}
		}
	}
	if separator == ',' {
		return decimalPoint
	}
	return undecided
}

func (s *sheet) add(r row) error {
	task, err := s.taskOf(r)
	if err != nil || len(task.Outcomes) == 0 {
		return err // a row without a score is a note, or a run that has not happened
	}
	if err := task.validate(); err != nil {
		return err
	}
	if !s.long {
		s.tasks = append(s.tasks, task)
		return nil
	}
	key := cmp.Or(task.ID, task.Text)
	if key == "" {
		return errors.New("names no task; repeat the task's id or text in each of its rows")
	}
	if at, ok := s.position[key]; ok {
		return s.tasks[at].merge(task)
	}
	s.position[key] = len(s.tasks)
	s.tasks = append(s.tasks, task)
	return nil
}

func (s *sheet) taskOf(r row) (Task, error) {
	var task Task
	doer := ""
	if s.long {
		doer = r.cell(slices.IndexFunc(s.columns, func(c column) bool { return c.role == agent }))
	}
	fields := map[role]*string{id: &task.ID, text: &task.Text, skill: &task.Skill, expected: &task.Expected}
	for i, c := range s.columns {
		var (
			cell  = r.cell(i)
			value float64
			err   error
		)
		switch {
		case fields[c.role] != nil:
			*fields[c.role] = cell
		case blank(cell):
		case c.role == label:
			put(&task.Context, strings.ToLower(c.name), cell)
		case c.role == metadata:
			put(&task.Metadata, strings.ToLower(c.name), cell)
		case c.role == score:
			value, err = s.notation.score(cell)
			put(&task.Outcomes, cmp.Or(c.name, doer), value)
		case c.role == cost:
			value, err = s.notation.number(cell)
			put(&task.Costs, cmp.Or(c.name, doer), value)
		}
		if err != nil && !s.long && c.name == c.heading {
			return Task{}, fmt.Errorf("column %q: %w. If the column is no agent's, name it metadata.%s", c.heading, err, c.heading)
		} else if err != nil {
			return Task{}, fmt.Errorf("column %q: %w", c.heading, err)
		}
	}
	return task, nil
}

// merge adds another row of a long sheet to its task.
func (t *Task) merge(more Task) error {
	if more.Text != "" && t.Text != "" && more.Text != t.Text {
		return fmt.Errorf("the id %q was used above for another text; give each task its own id", t.ID)
	}
	t.Text, t.Skill, t.Expected = cmp.Or(t.Text, more.Text), cmp.Or(t.Skill, more.Skill), cmp.Or(t.Expected, more.Expected)
	if t.Context == nil {
		t.Context = more.Context
	}
	for agent, score := range more.Outcomes {
		if _, ok := t.Outcomes[agent]; ok {
			return fmt.Errorf("%q already has a score for this task; keep one, or give each run its own id", agent)
		}
		t.Outcomes[agent] = score
	}
	for agent, cost := range more.Costs {
		put(&t.Costs, agent, cost)
	}
	return nil
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
