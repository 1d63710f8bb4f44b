package contract

import (
	"cmp"
	"time"

	"github.com/google/uuid"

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
	BreakLoops   bool     `json:"break_loops,omitempty"`
	DryRun       bool     `json:"dry_run,omitempty"`

	// Specialists are the agents that From can hand to, each with a job of its own.
	Specialists []string `json:"specialists,omitempty"`
	// Observed says that Proposed already has the request. ID may go with it.
	Observed bool   `json:"observed,omitempty"`
	ID       string `json:"id,omitempty"`
	// Previous is the decision under which From had this request, and Worked says
	// whether From worked on it.
	Previous string `json:"previous,omitempty"`
	Worked   *bool  `json:"worked,omitempty"`
	// Resume asks for the session's job that is still under way, if there is one.
	Resume bool `json:"resume,omitempty"`

	// Attempts is how many the caller will make at most, and After the decision
	// whose attempt failed.
	Attempts int    `json:"attempts,omitempty"`
	After    string `json:"after,omitempty"`
}

// Validate returns the first problem with the handoff.
func (h Handoff) Validate() error {
	if h.Task == nil && h.After == "" {
		return InvalidField.Errorf(`task is missing; send one, such as {"task": {"text": "Fix the flaky retry test"}}`)
	}
	return cmp.Or(
		cmp.Or(h.Task, &Task{}).check(),
		checkAttempts(h.Attempts, h.After),
		checkOptional("namespace", h.Namespace),
		checkNames("candidates", h.Candidates, MaxAgents),
		checkNames("exclude", h.Exclude, MaxAgents),
		checkOptional("from", h.From),
		checkOptional("proposed", h.Proposed),
		checkOptional("session", h.Session),
		checkOptional("request_id", h.RequestID),
		CheckSuccessValue("success_value", h.SuccessValue),
		checkNames("specialists", h.Specialists, MaxAgents),
		checkOptional("previous", h.Previous),
		h.checkConversation(),
	)
}

func (h Handoff) checkConversation() error {
	_, timed := TimeOfID(h.ID)
	switch {
	case h.Candidates != nil && (h.Observed || len(h.Specialists) > 0):
		return InvalidField.Errorf("candidates can all do the job, so they cannot go with specialists or observed; send one or the other")
	case h.Observed && h.Proposed == "":
		return InvalidField.Errorf("proposed is missing; an observed handoff must say who got the request")
	case h.ID != "" && (!h.Observed || !timed):
		return InvalidField.Errorf("id must be a UUID of version 7 in lower case, and goes only with observed; otherwise use request_id")
	case h.After != "" && (h.Observed || h.Resume || len(h.Specialists) > 0):
		return InvalidField.Errorf("after asks for another of the same candidates, so it cannot go with specialists, observed or resume")
	case h.Resume && h.Session == "":
		return InvalidField.Errorf("resume needs the session whose job goes on; name it, or leave resume out")
	}
	return nil
}

func checkAttempts(attempts int, after string) error {
	if attempts < 0 || attempts > MaxAttempts {
		return InvalidField.Errorf("attempts is %d; use 1 to %d", attempts, MaxAttempts)
	}
	return checkOptional("after", after)
}

// TimeOfID returns when a decision's id was made. Ids are UUIDs of version 7.
func TimeOfID(id string) (_ time.Time, ok bool) {
	parsed, err := uuid.Parse(id)
	if err != nil || parsed.Version() != 7 || parsed.String() != id {
		return time.Time{}, false
	}
	return time.Unix(parsed.Time().UnixTime()).UTC(), true
}

// CheckSuccessValue returns a problem unless a cost can be divided by value.
func CheckSuccessValue(field string, value *float64) error {
	if value != nil && *value > 0 && *value < 1/MaxAmount {
		return InvalidField.Errorf("%s is %v; use at least %g, or 0 to state none", field, *value, 1/MaxAmount)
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
	// Observed: the framework had already made the handoff.
	Observed core.Reason = "observed"
)

// Decision answers a handoff.
type Decision struct {
	ID        string    `json:"id,omitempty"`
	Namespace string    `json:"namespace"`
	Time      time.Time `json:"time"`
	// Agent is nil when the framework should choose.
	Agent     *string       `json:"agent"`
	Delegated bool          `json:"delegated"`
	Reason    core.Reason   `json:"reason"`
	ChangedBy []core.Factor `json:"changed_by,omitempty"`
	Skill     string        `json:"skill"`
	Context   Labels        `json:"context"`
	Policy    string        `json:"policy"`
	Mode      Mode          `json:"mode"`
	// Group is empty in shadow mode.
	Group      core.Group `json:"group,omitempty"`
	Propensity float64    `json:"propensity"`
	TraceID    string     `json:"trace_id,omitempty"`
	// Recommended is the sidecar's own pick in shadow mode and in the control group.
	Recommended       string      `json:"recommended,omitempty"`
	RecommendedReason core.Reason `json:"recommended_reason,omitempty"`
	From              string      `json:"from,omitempty"`
	Proposed          string      `json:"proposed,omitempty"`
	Session           string      `json:"session,omitempty"`
	SuccessValue      float64     `json:"success_value,omitempty"`
	Tag               Tag         `json:"tag"`
	Degraded          bool        `json:"degraded,omitempty"`
	// Explore is set if the handoff turned that off, and FromRegistry if it named no candidates.
	Explore      *bool    `json:"explore,omitempty"`
	FromRegistry bool     `json:"from_registry,omitempty"`
	Loop         bool     `json:"loop,omitempty"`
	Previous     string   `json:"previous,omitempty"`
	Specialists  []string `json:"specialists,omitempty"`
	// Resumed says that this is an earlier decision, whose job goes on with Agent.
	// ResumedText is the stored text of its task.
	Resumed     bool   `json:"resumed,omitempty"`
	ResumedText string `json:"resumed_text,omitempty"`
	Attempts    int    `json:"attempts,omitempty"`
	After       string `json:"after,omitempty"`
	// Failed lists who has failed on the task so far, and Plan who is to try it, from Agent on.
	Failed []string `json:"failed,omitempty"`
	Plan   []Step   `json:"plan,omitempty"`
	// Fallback is the agent whose answer should stand if no attempt passes.
	Fallback string  `json:"fallback,omitempty"`
	Triage   *Triage `json:"triage,omitempty"`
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

// KeepsProposal reports whether the framework's choice stood, whatever the sidecar's.
func (d Decision) KeepsProposal() bool { return d.Mode == Shadow || d.Group == core.Control }

// Candidate is how the policy saw one eligible agent.
type Candidate struct {
	Agent        string   `json:"agent"`
	Mean         float64  `json:"mean"`
	StdDev       float64  `json:"stddev"`
	Score        float64  `json:"score"`
	Observations int      `json:"observations"`
	Cost         *float64 `json:"cost,omitzero"`
	Tokens       *float64 `json:"tokens,omitzero"`
	// Price is what its expected cost takes off its score.
	Price float64 `json:"price,omitzero"`
}

// Step is one attempt in a plan. Chance is given that those before it have failed.
type Step struct {
	Agent  string   `json:"agent"`
	Chance float64  `json:"chance"`
	Cost   *float64 `json:"cost,omitempty"`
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
	TagTriage   = "triage"
	TagSession  = "session"
	TagFallback = "fallback"
)
