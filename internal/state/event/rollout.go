package event

import "cadmas/core"

// Assignment is the group that a session was in, at the share of that time.
type Assignment struct {
	// Session is a digest, which names nobody.
	Session string     `json:"session"`
	Group   core.Group `json:"group"`
	Share   float64    `json:"share"`
}

// Sessions lists some that have begun, so that those which never report are known.
type Sessions []Assignment

// Accounting is what the lift and the budget need to know of an outcome's job.
type Accounting struct {
	// Assignment is set if there was a control group.
	Assignment *Assignment `json:"assignment,omitempty"`
	// SuccessValue is the one that was stated for the decision.
	SuccessValue float64 `json:"success_value,omitempty"`
	// Paced is set if the decision was under a budget: to the success value that
	// the budget gave it, or to zero if a lower one was stated.
	Paced *float64 `json:"paced,omitempty"`
	// ProposedCost is what the framework's choice was expected to cost, if the
	// sidecar chose with no regard to cost.
	ProposedCost *float64 `json:"proposed_cost,omitempty"`

	// Continues says that an earlier job had the same request.
	Continues bool `json:"continues,omitempty"`
	// Replaces is the score of the attempt before this one.
	Replaces *float64 `json:"replaces,omitempty"`
	// CountedCost and CountedMS are the sums of the job's earlier interim reports.
	CountedCost *float64 `json:"counted_cost,omitempty"`
	CountedMS   *float64 `json:"counted_ms,omitempty"`
}
