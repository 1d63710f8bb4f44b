package contract

import (
	"cmp"
	"time"

	"cadmas/core"
)

// Handoff asks who should take a task.
type Handoff struct {
	Namespace string `json:"namespace,omitempty"`
	Task      *Task  `json:"task"`
	// Candidates is nil when the registry is to say who is eligible.
	Candidates   []string `json:"candidates,omitzero"`
	Exclude      []string `json:"exclude,omitempty"`
	From         string   `json:"from,omitempty"`
	Proposed     string   `json:"proposed,omitempty"`
	Session      string   `json:"session,omitempty"`
	RequestID    string   `json:"request_id,omitempty"`
	Explore      *bool    `json:"explore,omitempty"`
	SuccessValue *float64 `json:"success_value,omitempty"`
	BreakLoops   *bool    `json:"break_loops,omitempty"`
	DryRun       bool     `json:"dry_run,omitempty"`
}

// Validate returns the first problem with the handoff.
func (h Handoff) Validate() error {
	if h.Task == nil {
		return InvalidField.Errorf(`task is missing; send one, such as {"task": {"text": "Fix the flaky retry test"}}`)
	}
	return cmp.Or(
		h.Task.check(),
		checkOptional("namespace", h.Namespace),
		checkNames("candidates", h.Candidates, MaxAgents),
		checkNames("exclude", h.Exclude, MaxAgents),
		checkOptional("from", h.From),
		checkOptional("proposed", h.Proposed),
		checkOptional("session", h.Session),
		checkOptional("request_id", h.RequestID),
		CheckSuccessValue("success_value", h.SuccessValue),
	)
}

// CheckSuccessValue returns a problem unless a cost can be divided by value.
func CheckSuccessValue(field string, value *float64) error {
	if value != nil && *value > 0 && *value < 1/MaxAmount {
		return InvalidField.Errorf("%s is %v; use at least %g, or 0 to ignore cost", field, *value, 1/MaxAmount)
	}
	return checkRange(field, value, MaxAmount)
}

// The reasons that the service gives, beside those of a policy.
const (
	// ProposedUnchallenged: the proposed agent is not one that the sidecar may
	// weigh against others, so it has no ground to overrule the framework.
	ProposedUnchallenged core.Reason = "proposed_unchallenged"
	// Shadowed: the namespace is in shadow mode.
	Shadowed core.Reason = "shadow"
	// LoopBroken: the choice would have repeated a loop.
	LoopBroken core.Reason = "loop_broken"
)

// Decision answers a handoff.
type Decision struct {
	ID        string    `json:"id,omitempty"`
	Namespace string    `json:"namespace"`
	Time      time.Time `json:"time"`
	// Agent is nil when the framework should choose.
	Agent      *string       `json:"agent"`
	Delegated  bool          `json:"delegated"`
	Reason     core.Reason   `json:"reason"`
	ChangedBy  []core.Factor `json:"changed_by,omitempty"`
	Skill      string        `json:"skill"`
	Context    Labels        `json:"context"`
	Policy     string        `json:"policy"`
	Mode       Mode          `json:"mode"`
	Propensity float64       `json:"propensity"`
	TraceID    string        `json:"trace_id,omitempty"`
	// Recommended is the sidecar's own pick in shadow mode.
	Recommended       string      `json:"recommended,omitempty"`
	RecommendedReason core.Reason `json:"recommended_reason,omitempty"`
	From              string      `json:"from,omitempty"`
	Proposed          string      `json:"proposed,omitempty"`
	Session           string      `json:"session,omitempty"`
	SuccessValue      float64     `json:"success_value,omitempty"`
	Tag               Tag         `json:"tag"`
	Degraded          bool        `json:"degraded,omitempty"`
	Loop              bool        `json:"loop,omitempty"`
	// Candidates is in order of score, the best first.
	Candidates []Candidate  `json:"candidates"`
	Ineligible []Ineligible `json:"ineligible,omitempty"`
}

// Chosen returns the agent of the answer, or "" if there is none.
func (d Decision) Chosen() string {
	if d.Agent == nil {
		return ""
	}
	return *d.Agent
}

// Candidate is how the policy saw one eligible agent. Candidates are most of a
// stored decision, so there their fields have numbers for names.
type Candidate struct {
	Agent        string   `json:"agent" cbor:"1,keyasint"`
	Mean         float64  `json:"mean" cbor:"2,keyasint"`
	StdDev       float64  `json:"stddev" cbor:"3,keyasint"`
	Score        float64  `json:"score" cbor:"4,keyasint"`
	Observations int      `json:"observations" cbor:"5,keyasint"`
	Cost         *float64 `json:"cost,omitzero" cbor:"6,keyasint,omitzero"`
}

// Ineligible is an agent that dropped out, and why.
type Ineligible struct {
	Agent  string `json:"agent"`
	Reason string `json:"reason"`
}

// Why an agent drops out.
const (
	Excluded   = "excluded"
	Disabled   = "disabled"
	LacksSkill = "lacks_skill"
	InOutage   = "unavailable"
	InLoop     = "loop"
)

// Tag says where a decision's skill and context came from.
type Tag struct {
	Source     string   `json:"source"`
	Rules      []string `json:"rules,omitempty"`
	Confidence float64  `json:"confidence,omitempty"`
}

// The sources of a tag.
const (
	TagGiven    = "request"
	TagTagger   = "tagger"
	TagSession  = "session"
	TagFallback = "fallback"
)
