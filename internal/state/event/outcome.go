package event

import (
	"cadmas/core"
	"cadmas/core/conversation"
	"cadmas/core/triage"
	"cadmas/internal/contract"
)

// Outcome is what one report says of one agent in one cell. It needs no
// decision to be understood. A report on a whole run gives several with one ID.
type Outcome struct {
	ID        string   `json:"id"`
	Decisions []string `json:"decisions,omitempty"`
	// Task is a digest of the task of an outcome that stands alone.
	Task string `json:"task,omitempty"`
	core.Cell
	Revision  string          `json:"revision,omitempty"`
	Observer  string          `json:"observer,omitempty"`
	Score     *float64        `json:"score,omitempty"`
	Status    contract.Status `json:"status,omitempty"`
	Cost      *float64        `json:"cost,omitempty"`
	Tokens    *float64        `json:"tokens,omitempty"`
	LatencyMS *float64        `json:"latency_ms,omitempty"`
	// Source is who gave the verdict. It is empty for a program.
	Source contract.Source `json:"source,omitempty"`
	// Judge names the judge that gave the score, and JudgeCost is what that cost.
	Judge     string  `json:"judge,omitempty"`
	JudgeCost float64 `json:"judge_cost,omitempty"`
	// Attempts is how many the task was allowed, and Failed who had failed on it before.
	Attempts int      `json:"attempts,omitempty"`
	Failed   []string `json:"failed,omitempty"`
	// Team is set for the outcome of a team's plan, which names no agent.
	Team *Team `json:"team,omitempty"`
	// Interim says that this is no verdict, only news of a job: its cost so far,
	// or how it ended. A decision can have many, before or after its verdict.
	Interim bool `json:"interim,omitempty"`
	// Late is set on news of a job's usage that came after its score.
	Late *Late `json:"late,omitempty"`
	// Supersedes is the score from a lower source whose place in the log this one takes.
	Supersedes *float64    `json:"supersedes,omitempty"`
	Accounting *Accounting `json:"accounting,omitempty"`
	// Because is the id of the outcome from which the sidecar derived this one.
	Because string `json:"because,omitempty"`
	// Label teaches triage that Agent is where a request belonged.
	Label *Label `json:"label,omitempty"`
	// Guessed says that the skill and context were.
	Guessed bool `json:"fallback,omitempty"`
	// Learned says that there is a score and that the namespace was learning.
	Learned bool `json:"learned"`
	// Advice is set if the decision was made in shadow mode.
	Advice *Advice `json:"advice,omitempty"`
	// Held is when the report came in, if it then had to wait for its decision
	// or its judge.
	Held int64 `json:"held,omitempty"`
	// Round is one more than that of any report of this work that the sidecar
	// knew to be retracted. The ledger fills it in.
	Round int `json:"round,omitempty"`
	Finding
}

// Late is how a job stood when more of its usage was reported.
type Late struct {
	Earlier core.Usage `json:"earlier"`
	// Learned is that of its verdict.
	Learned bool `json:"learned,omitempty"`
}

// HasFinding reports whether the outcome is a verdict or names a wrong turn.
func (o *Outcome) HasFinding() bool { return !o.Interim || o.Verdict != "" }

// Usage returns what the work took.
func (o *Outcome) Usage() core.Usage {
	return core.Usage{Cost: o.Cost, Tokens: o.Tokens, LatencyMS: o.LatencyMS}
}

// TotalUsage adds the judge's cost, if that of the work is known.
func (o *Outcome) TotalUsage() core.Usage {
	u := o.Usage()
	if u.Cost != nil && o.JudgeCost != 0 {
		u.Cost = new(*u.Cost + o.JudgeCost)
	}
	return u
}

// Team says how a backbone worked on a task, and how the planner would have had it work.
type Team struct {
	Backbone  string         `json:"backbone"`
	Formation core.Formation `json:"formation"`
	Planned   core.Formation `json:"planned"`
}

// Finding is a verdict with its grounds.
type Finding struct {
	Verdict      contract.Verdict `json:"verdict"`
	Cause        contract.Cause   `json:"cause,omitempty"`
	BetterAgent  string           `json:"better_agent,omitempty"`
	Probability  float64          `json:"probability,omitempty"`
	Hindsight    bool             `json:"hindsight,omitempty"`
	Resolver     string           `json:"resolver,omitempty"`
	Why          conversation.Why `json:"why,omitempty"`
	WastedTokens *float64         `json:"wasted_tokens,omitempty"`
	WastedCost   *float64         `json:"wasted_cost,omitempty"`
	WastedMS     *float64         `json:"wasted_ms,omitempty"`
}

// Label is a request among specialists, and how it was first routed.
type Label struct {
	Features    triage.Features `json:"features"`
	Specialists []string        `json:"specialists"`
	// Proposed is the choice of the framework's triage, if that was called.
	Proposed string `json:"proposed,omitempty"`
	// Taken is where the request first went.
	Taken string `json:"taken,omitempty"`
	// Answer is where the sidecar sent the request, or would have. WithoutCall is
	// the same for a request with no proposal, if it was sure.
	Answer      string `json:"answer,omitempty"`
	WithoutCall string `json:"without_call,omitempty"`
	// Confirmed is false if only silence says that the sidecar's own choice was right.
	Confirmed bool `json:"confirmed,omitempty"`
	// Unlearned says that the namespace was not learning.
	Unlearned bool `json:"unlearned,omitempty"`
}

// Advice is what the sidecar would have done with a task in shadow mode.
type Advice struct {
	Agent string `json:"agent"`
	// Explore says that it wished to learn about that agent.
	Explore bool `json:"explore,omitempty"`
}

// Hindsight gives an earlier outcome another finding.
type Hindsight struct {
	// ID, Cell, Time and Source are those of the outcome.
	ID string `json:"id"`
	core.Cell
	Time   int64           `json:"time"`
	Source contract.Source `json:"source,omitempty"`
	// Was is the verdict that it revises. Where it is empty, that was a failure.
	Was contract.Verdict `json:"was,omitempty"`
	Finding
}
