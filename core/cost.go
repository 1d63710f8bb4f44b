package core

import (
	"cmp"
	"math"
)

// This file learns what an agent's tasks cost, in money and in tokens.

const (
	// costMemory is about how many of the latest reports make up a learned cost.
	costMemory = 100
	// outlierRatio is the least multiple of the mean that can be an outlier.
	outlierRatio = 8
	// outlierMemory is for how many reports an outlier makes its like credible.
	outlierMemory = 3 * costMemory
	// alikeRatio is the factor within which two outliers confirm each other.
	alikeRatio = 4
	// unitRatio is a fall in cost that only a change of unit explains.
	unitRatio = 1000
	// An idle agent's cost is checked after firstRecheck outcomes of a skill. The
	// interval doubles with each check, up to longestRecheck.
	firstRecheck   = 50
	longestRecheck = 1600
	// trustedRecheck is the least interval for a cost that rests on several ordinary reports.
	trustedRecheck = 200
	// recheckPrice is what the checks may cost for each task, in units of success.
	recheckPrice = 0.004
)

// meanCost is a running mean that follows a change of price. An outlier counts
// only once another confirms it, so one wrong report changes nothing, while a
// heavy tail is counted in full.
type meanCost struct {
	Reports int     `json:"reports"`
	Mean    float64 `json:"mean"`
	// Stale lets the next report replace the mean, if it is much lower.
	Stale   bool    `json:"stale,omitzero"`
	Outlier outlier `json:"outlier,omitzero"`
}

// outlier remembers the latest report that lay far above the mean.
type outlier struct {
	Cost float64 `json:"cost"`
	// Age counts the reports since the last one like it.
	Age int `json:"age"`
	// Confirmed says that it has been counted.
	Confirmed bool `json:"confirmed,omitzero"`
}

func (m *meanCost) add(cost float64) {
	o := &m.Outlier
	if m.Stale && cost*2 < m.Mean || m.Reports == 1 && cost*outlierRatio < m.Mean {
		*m = meanCost{Outlier: outlier{Cost: m.Mean}}
	}
	m.Stale = false

	// With many reports, one is harmless until it would raise the mean by a quarter.
	far := m.Reports > 0 && cost > m.Mean*max(outlierRatio, float64(m.Reports)/4)
	if o.Age++; o.Cost > 0 && cost*alikeRatio >= o.Cost && (far || o.Confirmed) {
		if !o.Confirmed {
			m.count(o.Cost)
		}
		o.Age, o.Confirmed = 0, true
	}
	if far && cost > o.Cost*alikeRatio {
		*o = outlier{Cost: cost}
		return
	}
	m.count(cost)
	if o.Cost == 0 || o.Age > outlierMemory {
		*o = outlier{}
	}
}

func (m *meanCost) count(cost float64) {
	m.Reports = min(m.Reports+1, costMemory)
	m.Mean += (cost - m.Mean) / float64(m.Reports)
}

// learn takes a report, which is a further part of a task's cost if there was an earlier one.
func (m *meanCost) learn(cost, earlier *float64) {
	switch {
	case cost == nil:
	case earlier == nil:
		m.add(*cost)
	case m.Reports > 0:
		m.Mean += *cost / float64(m.Reports)
	}
}

// weakened lets the next report count as much as all before it.
func (m *meanCost) weakened() meanCost {
	return meanCost{Reports: min(m.Reports, 1), Mean: m.Mean, Stale: m.Reports > 0}
}

// spending is what tasks have cost, in two units that are never mixed.
type spending struct {
	Cost   meanCost `json:"cost,omitzero"`
	Tokens meanCost `json:"tokens,omitzero"`
}

func (s *spending) weaken() { s.Cost, s.Tokens = s.Cost.weakened(), s.Tokens.weakened() }

// estimate is what a task is expected to cost in one unit, or nil.
type estimate struct {
	amount *float64
	// trust is the share of the amount that the task plausibly costs at the least.
	trust float64
}

// trustAfter counts one free task among the reports, so that one dear task rules no agent out.
func trustAfter(reports int) float64 { return 1 - 1/float64(min(reports, costMemory)+1) }

// expectedUsage is an estimate in each unit.
type expectedUsage struct{ cost, tokens estimate }

// given replaces the estimates of which s has reports.
func (u expectedUsage) given(s *spending) expectedUsage {
	if m := &s.Cost; m.Reports > 0 {
		u.cost = estimate{new(m.Mean), trustAfter(m.Reports)}
	}
	if m := &s.Tokens; m.Reports > 0 {
		u.tokens = estimate{new(m.Mean), trustAfter(m.Reports)}
	}
	return u
}

// expectedUsage returns what the agent has used in this skill, or else in any, or
// else the cost that it declares.
func (e *Evidence) expectedUsage(c Candidate, h Handoff) expectedUsage {
	unknown := estimate{trust: trustAfter(e.agentTally(c.Agent).Count)}
	u := expectedUsage{unknown, unknown}
	if c.Cost != nil {
		u.cost = estimate{c.Cost, 1}
	}
	if retried := e.retries.agent(c); retried != nil {
		u = u.given(&retried.spending)
	}
	a := e.agents[c.Agent]
	if a == nil {
		return u
	}
	u = u.given(&a.spending)
	s := e.skills[Cell{Agent: c.Agent, Skill: h.Skill}]
	if s != nil {
		u = u.given(&s.spending)
	}
	// An agent that is too dear gets no work, and so no reports that could correct
	// its cost. Now and then it is offered one task as if it were the cheapest.
	isDeclared := c.Cost != nil && u.cost.amount == c.Cost
	otherRevision := a.status(c.Revision) != newest && a.Streak == 0
	if !isDeclared && (otherRevision || c.Open == 0 && e.recheckDue(a, s, h, u.cost.amount)) {
		u.cost.trust, u.tokens.trust = 0, 0
	}
	return u
}

// recheckDue takes a nil s for an agent that has not worked in the skill.
func (e *Evidence) recheckDue(a *agentEvidence, s *skillEvidence, h Handoff, cost *float64) bool {
	if s == nil {
		s = &skillEvidence{ability: ability{task: cmp.Or(e.skillEffects[h.Skill], &taskEffect{})}}
	}
	wait := s.recheckInterval()
	if doubtful := a.Cost.Reports == 1 || s.Cost.Outlier.Confirmed; !doubtful {
		wait = max(wait, trustedRecheck)
		if cost != nil && h.SuccessValue > 0 {
			wait = max(wait, *cost/h.SuccessValue/recheckPrice)
		}
	}
	return s.idle() > min(wait, longestRecheck)
}

func (s *skillEvidence) idle() float64 { return float64(s.task.Outcomes - s.Seen) }

func (s *skillEvidence) recheckInterval() float64 {
	return min(firstRecheck*math.Exp2(s.Rechecks), longestRecheck)
}

// noteRecheck comes before an outcome is counted. Ten ordinary outcomes undo one doubling.
func (s *skillEvidence) noteRecheck() {
	if s.Tally.Count > 0 && s.idle() > s.recheckInterval() {
		s.Cost.Stale, s.Tokens.Stale, s.Rechecks = true, true, s.Rechecks+1
	} else {
		s.Rechecks = max(s.Rechecks-0.1, 0)
	}
}

// LearnUsage adds what was reported of a task's usage after its outcome had been
// learned. earlier is what was known of it by then.
func (e *Evidence) LearnUsage(o Outcome, earlier Usage) {
	var overall, inSkill *spending
	if len(o.Failed) > 0 {
		key := leafKey(o.Cell, o.Failed)
		if agent := e.retries.nodes[key.at(retriesOfAgent)]; agent != nil {
			overall, inSkill = &agent.spending, &e.retries.node(key.at(retriesInSkill)).spending
		}
	} else if s := e.skills[Cell{Agent: o.Agent, Skill: o.Skill}]; s != nil {
		overall, inSkill = &s.agent.spending, &s.spending
	}
	if overall == nil || o.outdated() {
		return
	}
	// Callers that knew no prices have sent tokens as the cost. That has ended when
	// tokens first come apart from it, or when the cost falls as no price does.
	firstTokens := o.Tokens != nil && overall.Tokens.Reports == 0 && overall.Cost.Reports > 0
	fell := o.Cost != nil && earlier.Cost == nil && *o.Cost > 0 && *o.Cost*unitRatio < inSkill.Cost.Mean && !inSkill.Cost.Outlier.Confirmed
	if firstTokens || fell {
		e.ForgetCost("")
	}
	for _, s := range []*spending{overall, inSkill} {
		s.Cost.learn(o.Cost, earlier.Cost)
		s.Tokens.learn(o.Tokens, earlier.Tokens)
	}
}

// ForgetCost drops what outcomes said about the cost of an agent, or of all if
// none is named, so that a declared cost holds until the next report.
func (e *Evidence) ForgetCost(agent string) {
	for name, a := range e.agents {
		if agent == "" || name == agent {
			a.Cost = meanCost{}
			a.cells(func(c *cellEvidence) { c.skill.Cost, c.skill.Rechecks = meanCost{}, 0 })
		}
	}
	for _, n := range e.retries.order {
		if agent == "" || n.key.Agent == agent {
			n.Cost = meanCost{}
		}
	}
}

// UsageIn returns the mean cost and tokens of an agent's latest tasks of one skill.
func (e *Evidence) UsageIn(agent, skill string) Usage {
	var u expectedUsage
	if s := e.skills[Cell{Agent: agent, Skill: skill}]; s != nil {
		u = u.given(&s.spending)
	}
	return Usage{Cost: u.cost.amount, Tokens: u.tokens.amount}
}
