package fold

import (
	"math"
	"slices"

	"cadmas/core"
)

const (
	// maxHistories bounds the cells of a namespace whose history is kept.
	maxHistories = 20_000
	maxRuns      = 24
	// shortestRun keeps a run's success rate from being all noise.
	shortestRun = 8
)

// Run is a stretch of consecutive outcomes in one cell.
type Run struct {
	// First and Last are the times of its outcomes, in Unix nanoseconds.
	First    int64   `json:"first"`
	Last     int64   `json:"last"`
	Outcomes int     `json:"n"`
	Score    float64 `json:"score"`
}

func (r Run) plus(next Run) Run {
	return Run{min(r.First, next.First), max(r.Last, next.Last), r.Outcomes + next.Outcomes, r.Score + next.Score}
}

// cellHistory is the whole history of a cell in a few runs, the recent ones shortest.
type cellHistory struct {
	runs     []Run
	outcomes int
	changes  []Detection
}

func historyOf(runs []Run) *cellHistory {
	t := &cellHistory{runs: runs}
	for _, run := range runs {
		t.outcomes += run.Outcomes
	}
	return t
}

// History returns a cell's history, the oldest run first.
func (t *Trends) History(c core.Cell) []Run {
	if history := t.histories[c]; history != nil {
		return slices.Clone(history.runs)
	}
	return nil
}

func (t *Trends) extendHistory(c core.Cell, at int64, score float64) {
	one := Run{at, at, 1, score}
	if history := t.histories[c]; history != nil {
		history.add(one)
	} else if len(t.histories) < maxHistories {
		t.histories[c] = historyOf([]Run{one})
	}
}

func (t *cellHistory) add(one Run) {
	t.outcomes++
	if last := &t.runs[len(t.runs)-1]; last.Outcomes < max(shortestRun, t.outcomes/(4*maxRuns)) {
		*last = last.plus(one)
		return
	}
	if len(t.runs) == maxRuns {
		t.merge()
	}
	t.runs = append(t.runs, one)
}

// merge joins the two neighbours that are shortest for their age. The oldest
// runs settle at about nine times the length of the newest.
func (t *cellHistory) merge() {
	best, least, age := 0, math.Inf(1), t.outcomes/8
	for i := len(t.runs) - 2; i >= 0; i-- {
		if length := float64(t.runs[i].Outcomes+t.runs[i+1].Outcomes) / float64(age); length <= least {
			best, least = i, length
		}
		age += t.runs[i+1].Outcomes
	}
	t.runs = slices.Replace(t.runs, best, best+2, t.runs[best].plus(t.runs[best+1]))
}
