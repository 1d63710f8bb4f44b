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
	// Ended says that there is no control group any more, so the figures are history.
	Ended   bool  `json:"ended,omitempty"`
	Routed  Group `json:"routed"`
	Control Group `json:"control"`

	Success      *core.Interval `json:"success,omitempty"`
	HumanSuccess *core.Interval `json:"human_success,omitempty"`
	Cost         *core.Interval `json:"cost,omitempty"`
	Tokens       *core.Interval `json:"tokens,omitempty"`
	LatencyMS    *core.Interval `json:"latency_ms,omitempty"`
	WrongTurns   *core.Interval `json:"wrong_turns,omitempty"`
	Net          *core.Interval `json:"net,omitempty"`

	Verdict        core.Conclusion `json:"verdict"`
	SessionsNeeded int             `json:"sessions_needed,omitempty"`
	Warnings       []string        `json:"warnings,omitempty"`
	// Summary is the conclusion in words.
	Summary string `json:"summary"`
}

// Group holds one group's means, in which each session counts once.
type Group struct {
	Sessions     int      `json:"sessions"`
	Scored       int      `json:"scored"`
	Success      *float64 `json:"success,omitempty"`
	Cost         *float64 `json:"cost,omitempty"`
	Tokens       *float64 `json:"tokens,omitempty"`
	LatencyMS    *float64 `json:"latency_ms,omitempty"`
	WrongTurns   *float64 `json:"wrong_turns,omitempty"`
	HumanSuccess *float64 `json:"human_success,omitempty"`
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
	// These and Agent are set for a wrong turn.
	From        string `json:"from,omitempty"`
	BetterAgent string `json:"better_agent,omitempty"`
}

// The kinds of alert.
const (
	AlertWorse           = "agent_worse"
	AlertBetter          = "agent_better"
	AlertGuard           = "guard"
	AlertNewWrongTurn    = "new_wrong_turn"
	AlertRisingWrongTurn = "rising_wrong_turn"
)
