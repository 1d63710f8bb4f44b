package contract

import (
	"cmp"
	"time"

	"cadmas/core"
)

// InControl is the reason of a decision in the control group.
const InControl core.Reason = "control"

// LiftQuery asks how a namespace's groups compare.
type LiftQuery struct {
	Namespace string `form:"namespace"`
	// SuccessValue defaults to that of the latest decisions.
	SuccessValue *float64 `form:"success_value"`
}

// Validate returns the first problem with the query.
func (q LiftQuery) Validate() error {
	return cmp.Or(checkOptional("namespace", q.Namespace), CheckSuccessValue("success_value", q.SuccessValue))
}

// Lift compares the routed group with the control group. A figure that the data
// cannot yet give is nil.
type Lift struct {
	Namespace    string    `json:"namespace"`
	Share        float64   `json:"share"`
	SuccessValue float64   `json:"success_value,omitempty"`
	Since        time.Time `json:"since,omitzero"`
	Until        time.Time `json:"until,omitzero"`
	Routed       Group     `json:"routed"`
	Control      Group     `json:"control"`

	Success      *Interval `json:"success,omitempty"`
	HumanSuccess *Interval `json:"human_success,omitempty"`
	Cost         *Interval `json:"cost,omitempty"`
	LatencyMS    *Interval `json:"latency_ms,omitempty"`
	WrongTurns   *Interval `json:"wrong_turns,omitempty"`
	Net          *Interval `json:"net,omitempty"`

	Verdict        core.LiftVerdict `json:"verdict"`
	SessionsNeeded int              `json:"sessions_needed,omitempty"`
	Warnings       []string         `json:"warnings,omitempty"`
	// Summary is the verdict in one sentence.
	Summary string `json:"summary"`
}

// Group holds one group's means, in which each session counts once.
type Group struct {
	Sessions     int      `json:"sessions"`
	Scored       int      `json:"scored"`
	Success      *float64 `json:"success,omitempty"`
	Cost         *float64 `json:"cost,omitempty"`
	LatencyMS    *float64 `json:"latency_ms,omitempty"`
	WrongTurns   *float64 `json:"wrong_turns,omitempty"`
	HumanSuccess *float64 `json:"human_success,omitempty"`
}

// Interval is a difference, with the range in which the true one lies.
type Interval struct {
	Difference float64 `json:"difference"`
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
}

// Alert is something that an operator should hear of at once.
type Alert struct {
	Namespace string    `json:"namespace"`
	Time      time.Time `json:"time"`
	Kind      string    `json:"kind"`
	Message   string    `json:"message"`
	// These are set for a change.
	Agent   string `json:"agent,omitempty"`
	Skill   string `json:"skill,omitempty"`
	Context Labels `json:"context,omitempty"`
}

// The kinds of alert.
const (
	AlertWorse        = "agent_worse"
	AlertBetter       = "agent_better"
	AlertGuard        = "guard"
	AlertCost         = "cost_raised"
	AlertOnlyFailures = "only_failures"
)
