package core

import "math"

// The log-odds of success in a cell are the sum of two effects, each a leaf of a
// tree: the task effect (all work > skill > context), which every agent
// shares, and the agent's ability (agent > skill > context). How far a level lies
// from the one above it is learned, so a cell borrows much where contexts do not
// matter and little where they do. Contexts are not compared label by label.

const (
	// memory is the number of rounds after which an outcome counts 1/e. A round
	// is as many outcomes in a context as it has agents, so a large team is not
	// re-examined at a greater cost than a small one.
	memory = 1000
	// maxBorrowed is the most outcomes that indirect evidence is worth: that of an
	// agent's peers, or of its earlier revisions.
	maxBorrowed = 8
	// maxScoreWeight is the most verdicts of pass or fail that one graded score is worth.
	maxScoreWeight = 4
	// flatVariance is about that of the log-odds of a uniform chance.
	flatVariance = 4
)

// The levels of either tree.
const (
	topLevel = iota
	skillLevel
	contextLevel
	levels
)

// taskEffect is how well agents at large do all work, a skill, or a skill in a context.
type taskEffect struct {
	effect
	// Outcomes is the clock against which an agent is idle.
	Outcomes int `json:"outcomes"`

	agents int
	// context is set at that level.
	context Context

	// A context counts its rounds.
	Rounds float64 `json:"rounds,omitzero"`

	// A skill sums the squared errors of its forecasts, and what they would have
	// been had each score been a pass or a fail.
	Errors       float64 `json:"errors,omitzero"`
	BinaryErrors float64 `json:"binary_errors,omitzero"`
}

// weight is what one of a skill's scores is worth: more than a verdict of pass
// or fail if the scores scatter less.
func (s *taskEffect) weight() float64 { return min((s.BinaryErrors+1)/(s.Errors+1), maxScoreWeight) }

func (s *taskEffect) compare(score, forecast float64) {
	squared := (score - forecast) * (score - forecast)
	s.Errors += squared
	s.BinaryErrors += squared + score*(1-score)
}

// ability is how much better than its peers an agent does all work, a skill, or
// a skill in a context.
type ability struct {
	effect
	above *ability
	below []*ability
	cell  *cellEvidence // at the context level
	task  *taskEffect   // of the same work

	// Tally is plain: never weighed, faded or reset.
	Tally tally `json:"tally"`
	// Seen is the task effect's count of outcomes at this agent's latest.
	Seen int `json:"seen"`
	// Probation holds the outcomes since the agent was last long idle, while they are few.
	Probation counts `json:"retried,omitzero"`

	Drop       detector    `json:"drop,omitzero"`
	Rise       detector    `json:"rise,omitzero"`
	Regression *regression `json:"slump,omitempty"`
}

func (a *ability) adopt(child *ability) {
	child.above, child.parent = a, &a.effect
	a.below = append(a.below, child)
}

// cellEvidence ties the two trees together.
type cellEvidence struct {
	ability
	context Context
	skill   *skillEvidence

	// Recent holds the outcomes since the last restart, faded up to Round.
	Recent counts  `json:"recent,omitzero"`
	Round  float64 `json:"round,omitzero"`
	// Superseded holds the outcomes of earlier revisions since the newest came.
	Superseded counts `json:"superseded,omitzero"`
	// ToTask is what Recent says about the context's task effect, and BeforeRestart what
	// outcomes before a restart said, which still holds.
	ToTask        message `json:"lent,omitzero"`
	BeforeRestart message `json:"left,omitzero"`
	// Last is the agent's count of outcomes at the cell's latest.
	Last int `json:"last"`
	// Met has a bit for each of the latest outcomes, the last one lowest, which
	// is set if it met its forecast.
	Met uint32 `json:"met"`
}

// fading is the share of Recent that time has left.
func (c *cellEvidence) fading() float64 { return math.Exp((c.Round - c.task.Rounds) / memory) }

func (c *cellEvidence) own() counts { return c.Recent.times(c.fading() * c.skill.task.weight()) }

// elsewhere returns the two effects as all other cells see them.
func (c *cellEvidence) elsewhere() (ability, task normal) {
	return c.prior(), c.task.prior().given(c.task.FromChildren.minus(c.ToTask))
}

// evidence returns what the cell borrows together with its own outcomes.
func (c *cellEvidence) evidence() counts {
	ability, task := c.elsewhere()
	shown := max(c.skill.agent.Newest.total()-c.Recent.total(), 0) * c.skill.task.weight()
	return borrow(ability.plus(task), shown).plus(c.own())
}

// borrow turns a forecast into the outcomes that would lead to it from a uniform
// prior: Beta(a+½, b+½) has about the log-odds of a successes and b failures.
// Beyond maxBorrowed, they are no more than the agent has shown in other cells.
func borrow(forecast normal, shown float64) counts {
	c := forecast.counts()
	return counts{max(c.Successes-0.5, 0), max(c.Failures-0.5, 0)}.atMost(maxBorrowed + shown)
}

// add counts an outcome of the agent's newest revision.
func (c *cellEvidence) add(score float64) {
	c.fade()
	c.Recent = c.Recent.plus(scored(score))
	c.task.Rounds += 1 / float64(c.task.agents)
}

func (c *cellEvidence) fade() {
	fading := c.fading()
	c.Recent, c.Round = c.Recent.times(fading), c.task.Rounds
	if left := c.BeforeRestart; left != (message{}) {
		c.BeforeRestart = left.times(fading)
		c.task.receive(left, c.BeforeRestart)
	}
}

// share tells each tree what the cell's outcomes say, given the other tree
// (one step of expectation propagation).
func (c *cellEvidence) share() {
	ability, task := c.elsewhere()
	before := ability.plus(task).counts()
	likelihood := before.plus(c.own()).message().minus(before.message())
	c.receive(c.FromChildren, likelihood.without(task))
	toTask := c.ToTask
	c.ToTask = likelihood.without(ability)
	c.task.receive(toTask, c.ToTask)
}

// restart makes what is known of an ability, moved by shift, the starting point
// for new evidence. Its profile over skills and contexts stays; the certainty goes.
func (a *ability) restart(shift float64) {
	var parent float64
	if a.parent != nil {
		parent = a.parent.posterior().mean
	}
	toParent := a.ToParent
	a.forget(parent)
	a.Offset, a.Changed, a.ToParent = a.Offset+shift, true, toParent
	a.receive(message{}, message{})
}

func (a *ability) forget(parent float64) {
	level := a.posterior().mean
	for _, child := range a.below {
		child.forget(level)
	}
	a.Offset, a.FromChildren, a.ToParent = level-parent, message{}, message{}
	a.Drop, a.Rise = detector{}, detector{}
	if c := a.cell; c != nil {
		c.fade()
		c.Recent, c.ToTask, c.BeforeRestart = counts{}, message{}, c.BeforeRestart.plus(c.ToTask)
	}
}

// cells visits the cells at or below an ability.
func (a *ability) cells(visit func(*cellEvidence)) {
	if a.cell != nil {
		visit(a.cell)
	}
	for _, child := range a.below {
		child.cells(visit)
	}
}

// taskEffectOf returns the task effect of any work, seen or not.
func (e *Evidence) taskEffectOf(skill string, z Context) normal {
	unseen := e.spreads.Task[contextLevel].Variance
	if context := e.contextEffects[Cell{Skill: skill, Context: z}]; context != nil {
		return context.posterior()
	}
	if skill := e.skillEffects[skill]; skill != nil {
		return skill.posterior().plus(normal{variance: unseen})
	}
	return e.task.posterior().plus(normal{variance: unseen + e.spreads.Task[skillLevel].Variance})
}

// nearest returns the narrowest ability that is known of a cell without
// outcomes, or nil, and the ability that it implies there.
func (e *Evidence) nearest(c Cell) (*ability, normal) {
	unseen := normal{variance: e.spreads.Ability[contextLevel].Variance}
	if skill := e.skills[Cell{Agent: c.Agent, Skill: c.Skill}]; skill != nil {
		return &skill.ability, skill.posterior().plus(unseen)
	}
	unseen.variance += e.spreads.Ability[skillLevel].Variance
	if agent := e.agents[c.Agent]; agent != nil {
		return &agent.ability, agent.posterior().plus(unseen)
	}
	unseen.variance += e.spreads.Ability[topLevel].Variance
	return nil, unseen
}
