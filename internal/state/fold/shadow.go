package fold

import (
	"maps"

	"cadmas/core"
	"cadmas/internal/state/event"
)

// maxSwaps bounds those that are told apart. The total counts the others too.
const maxSwaps = 2000

// Advised counts scored outcomes in shadow mode, those for which the sidecar would
// have chosen another agent, and of these the ones in which it wished to learn.
type Advised struct {
	Outcomes  int `json:"n"`
	Disagreed int `json:"disagreed"`
	Exploring int `json:"exploring"`
}

// Swap is a cell's work and the agent that the sidecar would have given it to.
type Swap struct {
	core.Cell
	Recommended string `json:"recommended"`
}

func (a Advised) with(o *event.Outcome) Advised {
	if a.Outcomes++; o.Advice.Agent != o.Agent {
		if a.Disagreed++; o.Advice.Explore {
			a.Exploring++
		}
	}
	return a
}

func (t *Trends) advise(o *event.Outcome) {
	t.advised = t.advised.with(o)
	swap := Swap{o.Cell, o.Advice.Agent}
	if sum, known := t.swaps[swap]; o.Advice.Agent != o.Agent && (known || len(t.swaps) < maxSwaps) {
		t.swaps[swap] = sum.with(o)
	}
}

// Shadow sums all advice that was given in shadow mode, and that for each swap.
func (t *Trends) Shadow() (Advised, map[Swap]Advised) { return t.advised, maps.Clone(t.swaps) }
