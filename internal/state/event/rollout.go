package event

import (
	"cadmas/core"
	"cadmas/internal/contract"
)

// Assignment is the group that a session was in, at the share of that time.
type Assignment struct {
	// Session is a digest, which names nobody.
	Session string     `json:"session"`
	Group   core.Group `json:"group"`
	Share   float64    `json:"share"`
	// Decided is when, in Unix nanoseconds. Where it is zero, the event's time stands in.
	Decided int64 `json:"decided,omitempty"`
}

// Sessions lists some that have begun, so that those which never report are known.
type Sessions []Assignment

// Accounting is what the lift and the budget need to know of an outcome's jobs.
type Accounting struct {
	// Assignment is set if there was a control group.
	Assignment *Assignment `json:"assignment,omitempty"`
	// SuccessValue is the one that was stated for the decision.
	SuccessValue float64 `json:"success_value,omitempty"`
	// Paced is set if the decision was under a budget: to the success value that
	// the budget gave it, or to zero if a lower one was stated.
	Paced *float64 `json:"paced,omitempty"`
	// Replaces is the score of the attempt before this one.
	Replaces *float64 `json:"replaces,omitempty"`
	Spent    *Spent   `json:"spent,omitempty"`

	// Format 1 has these in place of Spent: whether an earlier job had the same
	// request, and the sums of the job's earlier interim reports.
	Continues   bool     `json:"continues,omitempty"`
	CountedCost *float64 `json:"counted_cost,omitempty"`
	CountedMS   *float64 `json:"counted_ms,omitempty"`
}

// Spent is what an outcome adds to the earlier reports on its jobs.
type Spent struct {
	core.Usage
	// Tasks counts those that it is the first to give a cost, and Requests those that it
	// is the first to give any usage. A request can pass through several tasks.
	Tasks    int `json:"tasks,omitempty"`
	Requests int `json:"requests,omitempty"`
}

// Spent needs the outcome to have an Accounting.
func (o *Outcome) Spent() Spent {
	a := o.Accounting
	if a.Spent != nil {
		return *a.Spent
	}
	s := Spent{Usage: o.TotalUsage()}
	if !o.Interim && o.Status != contract.Unavailable {
		s.Usage = s.Beyond(core.Usage{Cost: a.CountedCost, LatencyMS: a.CountedMS})
	}
	if len(o.Failed) == 0 && a.CountedCost == nil && s.Usage != (core.Usage{}) {
		if s.Tasks = 1; !a.Continues && a.CountedMS == nil {
			s.Requests = 1
		}
	}
	return s
}
