package dataset

import (
	"regexp"
	"slices"
)

// totalsLabel matches the first cell of a row of totals. It may also be a task's id.
var totalsLabel = regexp.MustCompile(`(?i)^(grand |sub-?)?(totals?|sum|average|avg|mean):?$`)

func (r row) hasTotalsLabel() bool { return totalsLabel.MatchString(r.cell(r.firstFilled())) }

// labelsTotals reports whether a row has such a label, and nothing else that
// describes a task.
func (s *sheet) labelsTotals(r row) bool {
	for i, c := range s.columns {
		if c.role >= id && c.role <= label && i != r.firstFilled() && !blank(r.cell(i)) {
			return false
		}
	}
	return r.hasTotalsLabel()
}

// isTotals reports whether a row sums up others. A label is not enough: the row
// must either be unfit for a task, or stand below all tasks.
func (s *sheet) isTotals(r row, below []row) bool {
	if !s.labelsTotals(r) {
		return false
	}
	task, err := s.taskOf(r)
	lacksText := task.Text == "" && indexOf(s.columns, text) >= 0 && !s.long
	return err != nil || len(task.Outcomes) == 0 || lacksText || !slices.ContainsFunc(below, func(r row) bool {
		task, _ := s.taskOf(r)
		return len(task.Outcomes) > 0 && !s.labelsTotals(r)
	})
}
