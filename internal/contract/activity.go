package contract

import (
	"time"
)

// ActivityQuery selects the span of time that ends with the latest outcome.
type ActivityQuery struct {
	Namespace string `form:"namespace"`
	// Seconds is its length, or zero for all that is kept.
	Seconds int `form:"seconds"`
}

// maxActivitySeconds is 90 days.
const maxActivitySeconds = 90 * 24 * 60 * 60

// Validate returns the first problem with the query.
func (q ActivityQuery) Validate() error {
	if q.Seconds < 0 || q.Seconds > maxActivitySeconds {
		return LimitExceeded.Errorf("seconds is %d; ask for 1 to %d, which is 90 days", q.Seconds, maxActivitySeconds)
	}
	return checkOptional("namespace", q.Namespace)
}

// Work sums up scored outcomes.
type Work struct {
	Outcomes       int `json:"outcomes"`
	Misdelegations int `json:"misdelegations"`
	// These are means of the outcomes that gave each, or nil. Costed counts those with a cost.
	Success *float64 `json:"success,omitempty"`
	Cost    *float64 `json:"cost,omitempty"`
	Tokens  *float64 `json:"tokens,omitempty"`
	Costed  int      `json:"costed,omitempty"`
}

// Activity answers an ActivityQuery.
type Activity struct {
	Work
	// Agents has the busiest first.
	Agents      []AgentWork `json:"agents"`
	StepSeconds float64     `json:"step_seconds"`
	// Periods follow each other without gaps.
	Periods []Period `json:"periods"`
	// Changes holds the latest that were detected in those periods, the oldest first.
	Changes []CellChange `json:"changes"`
	// Shadow covers all time. It is nil unless scored work in shadow mode had a choice of agents.
	Shadow *ShadowAdvice `json:"shadow,omitempty"`
	// Escalation is set once a task with several attempts has an outcome.
	Escalation *Escalation `json:"escalation,omitempty"`
	// Triage is set once the resolver of a request among specialists is known.
	Triage *TriageActivity `json:"triage,omitempty"`
	// Spending is set once a task under a budget has a cost.
	Spending *Spending `json:"spending,omitempty"`
}

// Spending is the mean cost of the latest tasks under the budget.
type Spending struct {
	PerTask float64 `json:"per_task"`
	Tasks   int     `json:"tasks"`
	Kept    bool    `json:"kept"`
}

// AgentWork is one agent's work.
type AgentWork struct {
	Agent string `json:"agent"`
	Work
}

// Period is the work in one step of time.
type Period struct {
	Start time.Time `json:"start"`
	Work
	// ByAgent counts the outcomes of the first few of the activity's Agents.
	ByAgent []int `json:"by_agent"`
}

// ShadowAdvice counts the outcomes for which the sidecar would have chosen another
// agent, and of those the ones in which it wished to learn about that agent.
type ShadowAdvice struct {
	Outcomes  int `json:"outcomes"`
	Disagreed int `json:"disagreed"`
	Exploring int `json:"exploring"`
	// Disagreements holds the commonest, in that order.
	Disagreements []Disagreement `json:"disagreements"`
}

// Disagreement is work in one cell that the sidecar would have given to another agent.
type Disagreement struct {
	Agent       string `json:"agent"`
	Skill       string `json:"skill"`
	Context     Labels `json:"context"`
	Recommended string `json:"recommended"`
	Disagreed   int    `json:"disagreed"`
	Exploring   int    `json:"exploring"`
}

// Change says that an agent was found to have become better or worse.
type Change struct {
	Time time.Time `json:"time"`
	Rose bool      `json:"rose"`
	// Outcomes estimates how many of the cell's outcomes it took to notice.
	Outcomes int `json:"outcomes"`
}

// CellChange is a change in one skill, and a cell in which it shows.
type CellChange struct {
	Agent   string `json:"agent"`
	Skill   string `json:"skill"`
	Context Labels `json:"context"`
	Change
	// Cells counts the agent's cells of the skill that it applies to.
	Cells int `json:"cells"`
}

// Escalation sets the first attempts at tasks that were allowed several beside the later ones.
type Escalation struct {
	First Work `json:"first"`
	Later Work `json:"later"`
}
