package fold

import (
	"slices"

	"cadmas/core"
)

const (
	// keptChanges bounds the changes that are kept for a namespace, and
	// keptCellChanges those for each cell.
	keptChanges     = 50
	keptCellChanges = 8
)

// Detection says that an agent was found to have become better or worse.
type Detection struct {
	// At is in Unix nanoseconds.
	At   int64 `json:"at"`
	Rose bool  `json:"rose,omitempty"`
	// Outcomes estimates how many of the cell's outcomes had come after the change.
	Outcomes int `json:"n"`
}

// CellDetection is a detection in one skill, and the first cell in which it shows.
type CellDetection struct {
	core.Cell
	Detection
	// Cells counts the skill's cells that it applies to.
	Cells int `json:"cells"`
}

// mark notes the changes that an outcome revealed, which are in order of skill.
func (t *Trends) mark(at int64, changes []core.Change) {
	for i, change := range changes {
		d := Detection{at, change.Rose, change.Outcomes}
		if history := t.histories[change.Cell]; history != nil {
			history.changes = keepLast(append(history.changes, d), keptCellChanges)
		}
		if i == 0 || change.Skill != changes[i-1].Skill {
			t.changes = keepLast(append(t.changes, CellDetection{Cell: change.Cell, Detection: d}), keptChanges)
		}
		t.changes[len(t.changes)-1].Cells++
	}
}

func keepLast[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }

// Changes returns the namespace's latest changes, the oldest first.
func (t *Trends) Changes() []CellDetection { return slices.Clone(t.changes) }

// ChangesIn returns a cell's latest changes, the oldest first.
func (t *Trends) ChangesIn(c core.Cell) []Detection {
	if history := t.histories[c]; history != nil {
		return slices.Clone(history.changes)
	}
	return nil
}
