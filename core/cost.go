package core

import "slices"

const (
	// costMemory is about how many of the latest reports make up a learned cost.
	costMemory = 100
	// outlierRatio is the least multiple of the mean that can be an outlier.
	outlierRatio = 8
	// outlierMemory is for how many reports an outlier makes its like credible.
	outlierMemory = 3 * costMemory
	// alikeRatio is the factor within which two outliers confirm each other.
	alikeRatio = 4
	// firstRecheck is how many outcomes pass before a doubtful cost is first
	// checked. The interval doubles with each check.
	firstRecheck = 50
)

// meanCost is a running mean that follows a change of price. An outlier counts
// only once another confirms it, so one wrong report changes nothing, while a
// heavy tail is counted in full.
type meanCost struct {
	Reports int     `json:"reports"`
	Mean    float64 `json:"mean"`
	// Stale says that the mean is that of an earlier revision.
	Stale bool `json:"stale,omitzero"`
	// At is the count of all outcomes at the latest report.
	At      int     `json:"at,omitzero"`
	Outlier outlier `json:"outlier,omitzero"`
}

// outlier remembers the latest report that lay far above the mean.
type outlier struct {
	Cost float64 `json:"cost"`
	// Age counts the reports since the last one like it.
	Age int `json:"age"`
	// Confirmed says that it has been counted, and Former is the mean before that.
	Confirmed bool    `json:"confirmed,omitzero"`
	Former    float64 `json:"former,omitzero"`
	Rechecks  int     `json:"rechecks,omitzero"`
}

// add takes a report, at a count of all outcomes.
func (m *meanCost) add(cost float64, now int) {
	o := &m.Outlier
	switch {
	case m.Stale && cost < m.Mean, m.Reports == 1 && cost*outlierRatio < m.Mean:
		*m = meanCost{Outlier: outlier{Cost: m.Mean}}
	case o.Confirmed && m.recheckDue(now):
		if o.Rechecks++; cost*alikeRatio < o.Cost {
			m.Mean = min(m.Mean, o.Former)
		}
	}
	m.At, m.Stale = now, false

	// With many reports, one is harmless until it would raise the mean by a quarter.
	far := m.Reports > 0 && cost > m.Mean*max(outlierRatio, float64(m.Reports)/4)
	if o.Age++; o.Cost > 0 && cost*alikeRatio >= o.Cost && (far || o.Confirmed) {
		m.confirm()
	}
	if far && cost > o.Cost*alikeRatio {
		*o = outlier{Cost: cost, Rechecks: o.Rechecks}
		return
	}
	m.count(cost)
	if o.Cost == 0 || o.Age > outlierMemory {
		*o = outlier{}
	}
}

func (m *meanCost) confirm() {
	o := &m.Outlier
	if o.Age = 0; !o.Confirmed {
		o.Confirmed, o.Former = true, m.Mean
		m.count(o.Cost)
	}
}

func (m *meanCost) count(cost float64) {
	m.Reports = min(m.Reports+1, costMemory)
	m.Mean += (cost - m.Mean) / float64(m.Reports)
}

func (m *meanCost) recheckDue(now int) bool {
	return (now-m.At)>>m.Outlier.Rechecks > firstRecheck
}

// weaken lets the next report count as much as all before it, or replace them if it is lower.
func (m *meanCost) weaken() {
	*m = meanCost{Reports: min(m.Reports, 1), Mean: m.Mean, Stale: m.Reports > 0, At: m.At}
}

// costEstimate is what a task is expected to cost, or nil, and the least that it plausibly does.
type costEstimate struct {
	expected *float64
	least    float64
}

// estimateCost takes the first of the means that has a report, or else the
// declared cost. An agent that is too dear gets no work and so no reports, and
// the least cost is what gives a doubtful mean the chance to be corrected.
func (e *Evidence) estimateCost(declared *float64, means ...*meanCost) costEstimate {
	at := slices.IndexFunc(means, func(m *meanCost) bool { return m != nil && m.Reports > 0 })
	if at < 0 {
		if declared == nil {
			return costEstimate{}
		}
		return costEstimate{declared, *declared}
	}
	m := means[at]
	// One free task is counted among the reports.
	least := m.Mean * float64(m.Reports) / float64(m.Reports+1)
	switch due := m.recheckDue(e.task.Outcomes); {
	case m.Stale, due && m.Reports == 1 && m.Outlier.Cost == 0:
		wider := slices.DeleteFunc(slices.Clone(means[at+1:]), func(w *meanCost) bool { return w != nil && w.Reports == 1 })
		least = min(least, e.estimateCost(declared, wider...).least)
	case due && m.Outlier.Confirmed:
		least = min(least, m.Outlier.Former)
	}
	return costEstimate{new(m.Mean), least}
}

// expectedCost returns what the agent has cost in this skill, or else in any, or
// else what it declares.
func (e *Evidence) expectedCost(c Candidate, skill string) costEstimate {
	var inSkill, inAny, inRetries *meanCost
	if retried := e.retries.agent(c); retried != nil {
		inRetries = &retried.Cost
	}
	a := e.agents[c.Agent]
	if a == nil {
		return e.estimateCost(c.Cost, inRetries)
	}
	if s := e.skills[Cell{Agent: c.Agent, Skill: skill}]; s != nil {
		inSkill = &s.Cost
	}
	inAny = &a.Cost
	status := a.status(c.Revision)
	if status == newest {
		return e.estimateCost(c.Cost, inSkill, inAny, inRetries)
	}
	// What the newest revision cost is shown for want of better, but not held against another.
	var setAside *meanCost
	if status == superseded {
		setAside = &a.SupersededCost
	}
	own := e.estimateCost(c.Cost, setAside, inRetries)
	if own.expected == nil {
		own.expected = e.estimateCost(nil, inSkill, inAny).expected
	}
	return own
}

// ForgetCost drops what an agent's outcomes said about its cost, so that the
// declared cost holds until the next report. Call it when that has changed.
func (e *Evidence) ForgetCost(agent string) {
	if a := e.agents[agent]; a != nil {
		a.Cost, a.SupersededCost = meanCost{}, meanCost{}
		a.cells(func(c *cellEvidence) { c.skill.Cost = meanCost{} })
	}
	for _, n := range e.retries.order {
		if n.key.Agent == agent {
			n.Cost = meanCost{}
		}
	}
}

// price is the expected cost in units of success. An unknown cost counts as
// none, so that the agent is tried and its cost learned.
func (r Rating) price(successValue float64) float64 {
	if r.Cost == nil || successValue == 0 {
		return 0
	}
	return *r.Cost / successValue
}

// optimisticPrice is the least plausible cost in units of success.
func (r Rating) optimisticPrice(successValue float64) float64 {
	if successValue == 0 {
		return 0
	}
	return r.leastCost / successValue
}

// ExpectedCost returns what an agent's task of one skill is expected to cost, or
// nil if nothing is known. declared may be nil.
func (e *Evidence) ExpectedCost(agent, skill string, declared *float64) *float64 {
	return e.expectedCost(Candidate{Agent: agent, Cost: declared}, skill).expected
}
