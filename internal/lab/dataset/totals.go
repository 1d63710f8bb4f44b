package dataset

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

// totalsLabel matches the first cell of a row of totals. It may also be a task's id.
var totalsLabel = regexp.MustCompile(`(?i)^(grand |sub-?)?(totals?|sum|average|avg|mean):?$`)

func (r row) hasTotalsLabel() bool { return totalsLabel.MatchString(r.cell(r.firstFilled())) }

// labelsTotals reports whether a row has such a label, and nothing else that
// describes a task.
func (s *sheet) labelsTotals(r row) bool {
	if !r.hasTotalsLabel() {
		return false
	}
	for i, c := range s.columns {
		if c.role >= id && c.role <= label && i != r.firstFilled() && !blank(r.cell(i)) {
			return false
		}
	}
	return true
}

// isTotals reports whether a row sums up others. A label is not enough: the row
// must either be unfit for a task, or stand below all tasks and add up.
func (s *sheet) isTotals(r row, above []scoredRow, below []row) bool {
	if !s.labelsTotals(r) {
		return false
	}
	task, err := s.taskOf(r)
	switch {
	case err != nil || len(task.Outcomes) == 0 || task.validate() != nil:
		return true
	case task.Text == "" && len(above) > 0 && above[len(above)-1].task.Text != "" && !s.long:
		return true
	case len(above) < 2 || slices.ContainsFunc(below, s.isPlainTask):
		return false
	}
	for agent, shown := range task.Outcomes {
		if !addsUp(strings.ToLower(r.cell(r.firstFilled())), agent, shown, above) {
			return false
		}
	}
	return true
}

func (s *sheet) isPlainTask(r row) bool {
	task, _ := s.taskOf(r)
	return len(task.Outcomes) > 0 && !s.labelsTotals(r)
}

// addsUp reports whether a value is the sum or the rounded mean of an agent's
// scores, as its label says. A total may be either.
func addsUp(label, agent string, shown float64, rows []scoredRow) bool {
	sum, n := 0.0, 0.0
	for _, r := range rows {
		if score, ok := r.task.Outcomes[agent]; ok {
			sum, n = sum+score, n+1
		}
	}
	rounding := 0.051
	if shown == 0 || shown == 1 { // as a task's scores mostly are
		rounding = 0.005
	}
	total, summed := strings.Contains(label, "total"), strings.Contains(label, "sum")
	return ((total || summed) && math.Abs(shown-sum) < 0.005) || (!summed && math.Abs(shown-sum/n) < rounding)
}
