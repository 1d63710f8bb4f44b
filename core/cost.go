package core

// costMemory is about how many of the latest reports make up a learned cost.
const costMemory = 100

// meanCost is a running mean that follows a change of price.
type meanCost struct {
	Reports int     `json:"reports"`
	Mean    float64 `json:"mean"`
}

func (m *meanCost) add(cost float64) {
	m.Reports = min(m.Reports+1, costMemory)
	m.Mean += (cost - m.Mean) / float64(m.Reports)
}

// weaken lets the next report count as much as all before it.
func (m *meanCost) weaken() { m.Reports = min(m.Reports, 1) }

// expectedCost returns what the agent has cost in this skill, or else in any, or
// else what it declares, and the number of reports behind that figure.
func (e *Evidence) expectedCost(c Candidate, skill string) (*float64, int) {
	var learned meanCost
	if s := e.skills[Cell{Agent: c.Agent, Skill: skill}]; s != nil && s.Cost.Reports > 0 {
		learned = s.Cost
	} else if a := e.agents[c.Agent]; a != nil {
		learned = a.Cost
	}
	if learned.Reports == 0 {
		return c.Cost, 0
	}
	return new(learned.Mean), learned.Reports
}

// price is the expected cost in units of success. An unknown cost counts as
// none, so that the agent is tried and its cost learned.
func (r Rating) price(successValue float64) float64 {
	if r.Cost == nil || successValue == 0 {
		return 0
	}
	return *r.Cost / successValue
}

// optimisticPrice counts one free task among the reports, so that one dear task
// does not rule an agent out.
func (r Rating) optimisticPrice(successValue float64) float64 {
	if r.costReports == 0 {
		return r.price(successValue)
	}
	return r.price(successValue) * float64(r.costReports) / float64(r.costReports+1)
}
