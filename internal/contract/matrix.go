package contract

import (
	"cmp"
	"encoding/json"
	"time"

	"cadmas/core"
)

// MatrixQuery selects the busiest contexts, of one skill or of all.
type MatrixQuery struct {
	Namespace string `form:"namespace"`
	Skill     string `form:"skill"`
}

// Validate returns the first problem with the query.
func (q MatrixQuery) Validate() error {
	return cmp.Or(checkOptional("namespace", q.Namespace), checkOptional("skill", q.Skill))
}

// Matrix sets agents against contexts.
type Matrix struct {
	// Skills holds the namespace's skills, the busiest first, whatever the query.
	Skills []string `json:"skills"`
	// Contexts counts all that match the query, and Columns holds the busiest.
	Contexts int      `json:"contexts"`
	Columns  []Column `json:"columns"`
}

// Column is what is believed of the agents that have worked in one skill and context.
type Column struct {
	Skill   string `json:"skill"`
	Context Labels `json:"context"`
	// Agents has the highest mean first.
	Agents []AgentEstimate `json:"agents"`
}

// AgentEstimate is the estimate for one agent.
type AgentEstimate struct {
	Agent string `json:"agent"`
	Estimate
	Terms
	LastChange *Change `json:"last_change,omitempty"`
}

// Terms are what, beside its chance, decides whether an agent gets a task.
type Terms struct {
	// Cost and Tokens are what its tasks of this skill take, or nil if that is unknown.
	Cost     *float64 `json:"cost,omitempty"`
	Tokens   *float64 `json:"tokens,omitempty"`
	Disabled bool     `json:"disabled,omitempty"`
}

// CellQuery names one cell.
type CellQuery struct {
	Namespace string `form:"namespace"`
	Agent     string `form:"agent"`
	Skill     string `form:"skill"`
	// Context is a JSON object, since a label can hold any character.
	Context string `form:"context"`
}

// Cell returns the cell, or the first problem with the query.
func (q CellQuery) Cell() (core.Cell, error) {
	var labels Labels
	if json.Unmarshal([]byte(cmp.Or(q.Context, "{}")), &labels) != nil {
		return core.Cell{}, InvalidField.Errorf(`context is %.80q; write it as JSON, such as {"difficulty":"hard"}`, q.Context)
	}
	context, err := labels.Parse("context")
	return core.Cell{Agent: q.Agent, Skill: CleanSkill(q.Skill), Context: context},
		cmp.Or(checkOptional("namespace", q.Namespace), CheckName("agent", q.Agent), CheckName("skill", q.Skill), err)
}

// CellHistory is a belief and how it came about.
type CellHistory struct {
	Belief
	Terms
	// Rivals are the other agents with an outcome in this skill and context, the
	// highest mean first.
	Rivals []AgentEstimate `json:"rivals"`
	// Runs and Changes have the oldest first.
	Runs    []Run    `json:"runs"`
	Changes []Change `json:"changes"`
}

// Run is a stretch of consecutive outcomes in one cell.
type Run struct {
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Outcomes int       `json:"outcomes"`
	Success  float64   `json:"success"`
}
