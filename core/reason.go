package core

// Reason says why a decision fell as it did.
type Reason string

// The reasons that a policy gives.
const (
	// BestScore: the agent had the highest score.
	BestScore Reason = "best_score"
	// WithinMargin: no peer beat the holder by the margin, so it keeps the task.
	WithinMargin Reason = "within_margin"
	// TieProposed: several agents tied, and the framework proposed this one.
	TieProposed Reason = "tie_proposed"
	// TieRandom: several agents tied, and this one was drawn.
	TieRandom Reason = "tie_random"
	// Explore: the agent was chosen in order to learn about it.
	Explore Reason = "explore"
	// Fixed: the policy gives every task to one agent.
	Fixed Reason = "fixed"
	// OnlyCandidate: one agent was eligible.
	OnlyCandidate Reason = "only_candidate"
	// NobodyEligible: no agent was.
	NobodyEligible Reason = "nobody_eligible"
	// OutOfAttempts: the caller has made all the attempts that it would.
	OutOfAttempts Reason = "out_of_attempts"
	// AllFailed: every eligible agent has failed on the task.
	AllFailed Reason = "all_failed"
	// NotWorthRetrying: no further attempt is likely enough to succeed for what it costs.
	NotWorthRetrying Reason = "not_worth_retrying"
)

// Factor is a part of the rule that can overturn the order of the means.
type Factor string

// The factors that a decision can name.
const (
	Uncertainty Factor = "uncertainty_penalty"
	Margin      Factor = "margin"
	Cost        Factor = "cost"
)
