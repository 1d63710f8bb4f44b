package core

import "iter"

// Cell is one agent doing one skill in one context.
type Cell struct {
	Agent   string  `json:"agent"`
	Skill   string  `json:"skill"`
	Context Context `json:"context"`
}

// Outcome is one judged piece of work.
type Outcome struct {
	Cell
	// Revision is the agent's revision when it was given the work.
	Revision string
	// Score runs from 0, a failure, to 1, a success.
	Score float64
	// Cost is nil when it was not reported.
	Cost *float64
}

// Evidence is the fold of a sequence of outcomes. It holds no prior, so every
// policy can read it. Any number of goroutines may read it while none learns.
type Evidence struct {
	cells    map[Cell]tally
	families map[Cell]tally // keyed by Context.families
	skills   map[Cell]tally // keyed without the context
	agents   map[string]agentEvidence
}

type agentEvidence struct {
	Count  int     `json:"count"`
	Costed int     `json:"costed"`
	Cost   float64 `json:"cost"`
}

// NewEvidence returns the evidence of no outcomes.
func NewEvidence() *Evidence {
	return &Evidence{
		cells:    map[Cell]tally{},
		families: map[Cell]tally{},
		skills:   map[Cell]tally{},
		agents:   map[string]agentEvidence{},
	}
}

// Learn adds an outcome.
func (e *Evidence) Learn(o Outcome) {
	one := tally{1, o.Score}
	e.cells[o.Cell] = e.cells[o.Cell].plus(one)
	skill := Cell{Agent: o.Agent, Skill: o.Skill}
	e.skills[skill] = e.skills[skill].plus(one)
	for _, context := range o.Context.families() {
		family := Cell{o.Agent, o.Skill, context}
		e.families[family] = e.families[family].plus(one)
	}

	agent := e.agents[o.Agent]
	agent.Count++
	if o.Cost != nil {
		agent.Costed++
		agent.Cost += (*o.Cost - agent.Cost) / float64(agent.Costed)
	}
	e.agents[o.Agent] = agent
}

// Len returns the number of cells with an outcome.
func (e *Evidence) Len() int { return len(e.cells) }

// Observations returns the number of outcomes in a cell.
func (e *Evidence) Observations(c Cell) int { return e.cells[c].Count }

// Cells yields the cells with an outcome, in no order.
func (e *Evidence) Cells() iter.Seq[Cell] {
	return func(yield func(Cell) bool) {
		for cell := range e.cells {
			if !yield(cell) {
				return
			}
		}
	}
}
