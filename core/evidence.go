package core

import (
	"iter"
	"maps"
)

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
	// Cost and Tokens are nil when they were not reported.
	Cost, Tokens *float64
	// Failed names the agents that had already failed on the task, in any order.
	// With any, the outcome is a retry, which says nothing about first attempts.
	Failed []string
	// CurrentRevision is the agent's revision now, if that is known. The outcome
	// of another revision then neither counts for it nor takes its place.
	CurrentRevision string
}

func (o Outcome) outdated() bool { return o.CurrentRevision != "" && o.Revision != o.CurrentRevision }

// Evidence is the fold of a sequence of outcomes: the same ones in the same
// order give the same state. It holds no prior, so every policy can read it. Any
// number of goroutines may read it while none learns.
type Evidence struct {
	agents   map[string]*agentEvidence
	skills   map[Cell]*skillEvidence // keyed without the context
	cells    map[Cell]*cellEvidence
	families map[Cell]tally // keyed by Context.families
	// order holds the cells by their first outcome.
	order []*cellEvidence

	task           taskEffect
	skillEffects   map[string]*taskEffect
	contextEffects map[Cell]*taskEffect // keyed without the agent
	spreads        spreads

	retries retries
}

type spreads struct {
	Ability [levels]spread `json:"ability"`
	Task    [levels]spread `json:"ease"`
}

type agentEvidence struct {
	ability
	revisions
	spending
	name string
}

type skillEvidence struct {
	ability
	spending
	agent *agentEvidence
	name  string
	// Rechecks is how often the interval between checks of its cost has doubled.
	Rechecks float64 `json:"rechecks,omitzero"`
}

func (c *cellEvidence) name() Cell { return Cell{c.skill.agent.name, c.skill.name, c.context} }

// NewEvidence returns the evidence of no outcomes.
func NewEvidence() *Evidence {
	e := &Evidence{
		agents:         map[string]*agentEvidence{},
		skills:         map[Cell]*skillEvidence{},
		cells:          map[Cell]*cellEvidence{},
		families:       map[Cell]tally{},
		skillEffects:   map[string]*taskEffect{},
		contextEffects: map[Cell]*taskEffect{},
		retries:        newRetries(),
	}
	for level := range levels {
		e.spreads.Ability[level], e.spreads.Task[level] = newSpread(), newSpread()
	}
	e.spreads.Task[topLevel] = spread{Variance: flatVariance, fixed: true}
	e.task.spread = &e.spreads.Task[topLevel]
	return e
}

// Learn adds an outcome. If that reveals that the agent has changed, in this cell
// or more widely, it returns a Change for each cell with an outcome since.
//
// It takes constant time, but for a change or a new revision, which visit each
// cell that they affect.
func (e *Evidence) Learn(o Outcome) []Change {
	if len(o.Failed) > 0 {
		e.learnRetry(o)
		return nil
	}
	c := e.cell(o.Cell)
	agent := c.skill.agent
	if agent.tooLate(o) {
		e.count(c, o)
		return nil
	}
	isNewest := agent.admit(o.Revision)
	c.skill.noteRecheck()
	e.count(c, o)
	e.LearnUsage(o, Usage{})
	if !isNewest {
		c.Superseded, agent.Superseded = c.Superseded.plus(scored(o.Score)), agent.Superseded.plus(scored(o.Score))
		return nil
	}

	forecast := Posterior{1, 1}.add(c.evidence()).Mean()
	c.skill.task.compare(o.Score, forecast)
	c.add(o.Score)
	agent.Newest = agent.Newest.plus(scored(o.Score))
	changes := c.detect(observation{o.Score, forecast, agent.Tally.Count})
	c.share()
	// What an idle cell shared goes stale, so each outcome renews one in turn.
	e.order[e.task.Outcomes%len(e.order)].share()
	e.renewRetries()
	return changes
}

// count keeps the plain tallies, which the paper's policies read.
func (e *Evidence) count(c *cellEvidence, o Outcome) {
	one := tally{1, o.Score}
	for a := &c.ability; a != nil; a = a.above {
		a.Tally = a.Tally.plus(one)
		a.task.Outcomes++
	}
	for _, context := range o.Context.families() {
		family := Cell{o.Agent, o.Skill, context}
		e.families[family] = e.families[family].plus(one)
	}
}

// cell finds or makes a cell, and all that lies above it.
func (e *Evidence) cell(name Cell) *cellEvidence {
	if c := e.cells[name]; c != nil {
		return c
	}
	c := &cellEvidence{skill: e.skill(name.Agent, name.Skill)}
	work := Cell{Skill: c.skill.name, Context: name.Context}
	if e.contextEffects[work] == nil {
		e.contextEffects[work] = &taskEffect{effect: effect{parent: &c.skill.task.effect, spread: &e.spreads.Task[contextLevel]}, context: name.Context}
	}
	c.cell, c.spread, c.task = c, &e.spreads.Ability[contextLevel], e.contextEffects[work]
	c.context = c.task.context // all agents share one copy of its text
	c.task.agents++
	c.skill.adopt(&c.ability)
	e.cells[c.name()], e.order = c, append(e.order, c)
	return c
}

func (e *Evidence) skill(agent, name string) *skillEvidence {
	key := Cell{Agent: agent, Skill: name}
	if s := e.skills[key]; s != nil {
		return s
	}
	if e.skillEffects[name] == nil {
		e.skillEffects[name] = &taskEffect{effect: effect{parent: &e.task.effect, spread: &e.spreads.Task[skillLevel]}}
	}
	s := &skillEvidence{agent: e.agent(agent), name: name}
	s.spread, s.task = &e.spreads.Ability[skillLevel], e.skillEffects[name]
	s.task.agents++
	s.agent.adopt(&s.ability)
	e.skills[key] = s
	return s
}

func (e *Evidence) agent(name string) *agentEvidence {
	if a := e.agents[name]; a != nil {
		return a
	}
	a := &agentEvidence{name: name}
	a.spread, a.task = &e.spreads.Ability[topLevel], &e.task
	a.task.agents++
	e.agents[name] = a
	return a
}

func (e *Evidence) cellTally(c Cell) tally {
	if cell := e.cells[c]; cell != nil {
		return cell.Tally
	}
	return tally{}
}

func (e *Evidence) skillTally(agent, skill string) tally {
	if s := e.skills[Cell{Agent: agent, Skill: skill}]; s != nil {
		return s.Tally
	}
	return tally{}
}

func (e *Evidence) agentTally(agent string) tally {
	if a := e.agents[agent]; a != nil {
		return a.Tally
	}
	return tally{}
}

// Len returns the number of cells with an outcome.
func (e *Evidence) Len() int { return len(e.cells) }

// Observations returns the number of outcomes in a cell.
func (e *Evidence) Observations(c Cell) int { return e.cellTally(c).Count }

// Cells yields the cells with an outcome, in no order.
func (e *Evidence) Cells() iter.Seq[Cell] { return maps.Keys(e.cells) }
