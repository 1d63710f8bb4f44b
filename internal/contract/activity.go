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
	// Success is the mean score and Cost the mean cost. Each is nil if none was reported.
	Success *float64 `json:"success,omitempty"`
	Cost    *float64 `json:"cost,omitempty"`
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
	// Shadow covers all time. It is nil if no work was done in shadow mode.
	Shadow *ShadowEstimate `json:"shadow,omitempty"`
	// Escalation is set once a task with several attempts has an outcome.
	Escalation *Escalation `json:"escalation,omitempty"`
	// Triage is set once the resolver of a request among specialists is known.
	Triage *TriageActivity `json:"triage,omitempty"`
	// Overspend is what has been spent beyond the budget, in tasks' budgets. It is negative for a saving.
	Overspend float64 `json:"overspend,omitempty"`
	// Warnings are sentences about how the namespace is used.
	Warnings []string `json:"warnings,omitempty"`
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

// Advice sums up where the sidecar would have chosen another agent.
type Advice struct {
	Disagreed int `json:"disagreed"`
	// Untried counts the picks of an agent that had no outcome in that context.
	Untried int `json:"untried"`
	// Gain is the further successes that the sidecar expected of its own picks.
	Gain float64 `json:"gain"`
}

// ShadowEstimate is what the sidecar expects that it would have gained.
type ShadowEstimate struct {
	Outcomes int `json:"outcomes"`
	// Explore counts those for which it would have tried another agent in order
	// to learn. The rest of the estimate takes its best bet for them instead.
	Explore int `json:"explore"`
	Advice
	// Success is the difference that its picks would have made to a task's chance,
	// and CostDifference to its cost. Without evidence, NoEvidence says what to do.
	Success        *Interval `json:"success,omitempty"`
	CostDifference *float64  `json:"cost_difference,omitempty"`
	NoEvidence     string    `json:"no_evidence,omitempty"`
	// Disagreements holds those with the largest gain, in that order.
	Disagreements []Disagreement `json:"disagreements"`
}

// Disagreement is work in one cell that the sidecar would have given to another agent.
type Disagreement struct {
	Agent       string `json:"agent"`
	Skill       string `json:"skill"`
	Context     Labels `json:"context"`
	Recommended string `json:"recommended"`
	Advice
}

// Change says that an agent was found to have become better or worse.
type Change struct {
	Time time.Time `json:"time"`
	Rose bool      `json:"rose"`
	// Outcomes estimates how many of the cell's outcomes it took to notice.
	Outcomes int `json:"outcomes"`
}

// CellChange is a change and the cell in which it was noticed.
type CellChange struct {
	Agent   string `json:"agent"`
	Skill   string `json:"skill"`
	Context Labels `json:"context"`
	Change
	// Cells counts the agent's cells that it applies to.
	Cells int `json:"cells"`
}

// Escalation sets the first attempts at tasks that were allowed several beside the later ones.
type Escalation struct {
	First Work `json:"first"`
	Later Work `json:"later"`
}
