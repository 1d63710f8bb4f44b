package fold

import (
	"cadmas/core"
	"cadmas/internal/state/event"
)

// maxDisagreements bounds the kinds of disagreement that are told apart. The
// total counts the others too.
const maxDisagreements = 2000

// Advised sums the advice on scored outcomes.
type Advised struct {
	Outcomes  int     `json:"n"`
	Explore   int     `json:"explore"`
	Disagreed int     `json:"disagreed"`
	Untried   int     `json:"untried"`
	Gain      float64 `json:"gain"`
}

func (a *Advised) add(o *event.Outcome) {
	a.Outcomes++
	if o.Advice.Explore {
		a.Explore++
	}
	if o.Advice.Agent == o.Agent {
		return
	}
	a.Disagreed++
	a.Gain += o.Advice.Gain
	if o.Advice.Untried {
		a.Untried++
	}
}

// Swap is a cell's work and the agent that the sidecar would have given it to.
type Swap struct {
	core.Cell
	Recommended string `json:"recommended"`
}

// Disagreement sums the advice to make one swap.
type Disagreement struct {
	Swap
	Advised
}

type shadow struct {
	total         Advised
	disagreements map[Swap]*Disagreement
}

func (s *shadow) add(o *event.Outcome) {
	if o.Advice == nil {
		return
	}
	s.total.add(o)
	if o.Advice.Agent == o.Agent {
		return
	}
	swap := Swap{o.Cell, o.Advice.Agent}
	if s.disagreements[swap] == nil && len(s.disagreements) < maxDisagreements {
		s.list(&Disagreement{Swap: swap})
	}
	if d := s.disagreements[swap]; d != nil {
		d.add(o)
	}
}

func (s *shadow) list(d *Disagreement) {
	if s.disagreements == nil {
		s.disagreements = map[Swap]*Disagreement{}
	}
	s.disagreements[d.Swap] = d
}

// Shadow sums all advice that was given in shadow mode, and lists in no order
// where it disagreed.
func (t *Trends) Shadow() (Advised, []Disagreement) {
	list := make([]Disagreement, 0, len(t.shadow.disagreements))
	for _, d := range t.shadow.disagreements {
		list = append(list, *d)
	}
	return t.shadow.total, list
}
