package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cadmas/internal/spelling"
)

// sheet reads the rows of a table as tasks.
type sheet struct {
	columns  []column
	long     bool
	notation notation
}

// scoredRow is a row that has a score, as a task of its own.
type scoredRow struct {
	row
	task Task
}

func parseSheet(text []byte) (File, error) {
	t, err := readTable(text)
	if err != nil {
		return File{}, err
	}
	s, rows, err := t.scoredRows()
	if err != nil {
		return File{}, err
	}
	if s.long {
		t.identifyTasks(s, rows)
	}
	file := File{Notes: t.notes}
	position := map[string]int{} // of the task that a row of a long sheet adds to
	for _, r := range rows {
		key := cmp.Or(r.task.ID, r.task.Text)
		switch at, seen := position[key]; {
		case s.long && key == "":
			err = errors.New("names no task; repeat the task's id or text in each of its rows")
		case s.long && seen:
			err = merge(&file.Tasks[at], r.task)
		default:
			position[key] = len(file.Tasks)
			file.Tasks = append(file.Tasks, r.task)
		}
		if err != nil {
			return File{}, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	return file, nil
}

// identifyTasks finds the task of each row in a long sheet whose ids name runs.
// It is in another column of ids, or else it is the text.
func (t *table) identifyTasks(s sheet, rows []scoredRow) {
	agents := indexOf(s.columns, agent)
	// joins reports whether a column brings several agents' rows together, and no two of one agent.
	joins := func(at int) bool {
		tasks, runs := map[string]bool{}, map[[2]string]bool{}
		for _, r := range rows {
			tasks[r.cell(at)], runs[[2]string{r.cell(at), r.cell(agents)}] = true, true
		}
		return !tasks[""] && len(tasks) < len(rows) && len(runs) == len(rows)
	}
	best := indexOf(s.columns, text)
	for at, c := range slices.Backward(s.columns) {
		if c.role == metadata && strings.HasSuffix(spelling.Key(c.heading), "_id") && joins(at) {
			best = at
		}
	}
	ids := map[string]bool{}
	for _, r := range rows {
		ids[r.task.ID] = true
	}
	if len(ids) < len(rows) || !joins(best) {
		return
	}
	for i, r := range rows {
		if rows[i].task.ID = ""; s.columns[best].role != text {
			rows[i].task.ID = r.cell(best)
		}
	}
	t.note("Joined the rows by the column %q, since each has an id of its own.", s.columns[best].heading)
}

// scoredRows reads a table of outcomes, and notes what it inferred and left out.
func (t *table) scoredRows() (s sheet, rows []scoredRow, err error) {
	t.convertPromptfoo()
	if s.columns, s.long, err = columnsOf(*t); err != nil {
		return s, nil, fmt.Errorf("line %d: %w", t.header.line, err)
	}
	s.notation = s.notationOf(t.rows, t.separator)
	t.noteColumns(s)
	var totals, unscored []int
	for i, r := range t.rows {
		if s.isTotals(r, t.rows[i+1:]) {
			totals = append(totals, r.line)
			continue
		}
		task, err := s.taskOf(r)
		if err == nil && len(task.Outcomes) == 0 {
			unscored = append(unscored, r.line) // a remark, or a run that has not happened
			continue
		}
		if err = cmp.Or(err, validate(task)); err != nil {
			return s, nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		rows = append(rows, scoredRow{r, task})
	}
	t.noteLeftOut("as totals", totals)
	t.noteLeftOut("for having no score", unscored)
	return s, rows, nil
}

func (t *table) noteColumns(s sheet) {
	var agents, kept, ignored []string
	for i, c := range s.columns {
		switch guessed := c.name == c.heading; {
		case c.role == score && guessed:
			agents = append(agents, c.heading)
		case c.role == metadata && guessed && !slices.Contains(timeHeadings, spelling.Key(c.heading)):
			kept = append(kept, c.heading)
		case c.role == unnamed && slices.ContainsFunc(t.rows, func(r row) bool { return r.cell(i) != "" }):
			ignored = append(ignored, fmt.Sprint(i+1))
		}
	}
	if agents != nil {
		t.note("Took these columns for agents' scores: %s. If one is not, name it metadata.NAME.", quoted(agents))
	}
	if kept != nil {
		t.note("Kept these columns as metadata: %s.", quoted(kept))
	}
	if ignored != nil {
		t.note("Left out the columns that have no heading: %s.", listed(ignored))
	}
	if s.notation == decimalComma {
		t.note("Read the comma as the decimal mark.")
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

func (s *sheet) taskOf(r row) (Task, error) {
	var task Task
	doer := ""
	if s.long {
		doer = spelling.Name(r.cell(indexOf(s.columns, agent)))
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
		case c.role == verdict:
			value, err = s.notation.score(cell)
			put(&task.Verdicts, cmp.Or(c.name, doer), value)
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
func merge(t *Task, more Task) error {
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
	for agent, verdict := range more.Verdicts {
		put(&t.Verdicts, agent, verdict)
	}
	return nil
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
