package history

import (
	"cmp"
	"encoding/json"
	"time"

	"cadmas/core"
	"cadmas/core/triage"
	"cadmas/internal/contract"
)

// Entry is a decision with what its outcome will need.
type Entry struct {
	contract.Decision
	// Text is the start and the end of the task's text.
	Text string
	// Whole is the task as a judge should see it, where Text is not all of it.
	Whole *Task
	// TextHash tells whether two of a session's decisions had the same text.
	TextHash uint32
	// Digest identifies the body of a request that had a request_id.
	Digest string
	// Revisions holds those of the agents that had one.
	Revisions map[string]string
	// TraceParent names the decision's span.
	TraceParent string
	// SenderWorked is what the handoff said of the job that it ended.
	SenderWorked *bool
	// Opinion is what triage made of the text, for a decision among specialists.
	Opinion triage.Opinion
	// Root names the conversation of a decision that has no session, but follows another.
	Root string
	// Arrived is when an observed handoff came, if the caller dated it.
	Arrived time.Time
	// FromSteps says that a reading made the decision, as it does on every sidecar.
	FromSteps bool
	// Unit is the conversation by which Group was assigned, at this Share. Both are
	// empty if all sessions were routed.
	Unit  string
	Share float64
	// StatedValue is the success value before any budget. Paced is as in [event.Accounting].
	StatedValue float64
	Paced       *float64
	// NoOutcome says that no work follows from the decision.
	NoOutcome bool
	// Shared says that another sidecar of the fleet made the decision.
	Shared bool
}

// chainMark and a decision's id name the conversation that began with it, if it
// had no session. No session's name has a control character.
const chainMark = "\x01"

// Conversation names the one that the decision is part of: its session or, without
// one, its chain of previous decisions.
func (e *Entry) Conversation() string { return cmp.Or(e.Session, e.Root, chainMark+e.ID) }

// Follow puts a decision without a session in the conversation of its previous
// one, which is nil if it is not known.
func (e *Entry) Follow(previous *Entry) {
	if e.Root = chainMark + e.Previous; previous != nil {
		e.Root = previous.Conversation()
	}
}

// AmongSpecialists reports whether the decision handed a request on, and so is no pool's choice.
func (e *Entry) AmongSpecialists() bool {
	return e.Reason == contract.Observed || len(e.Specialists) > 0
}

// Arrival returns when the sidecar heard of the decision.
func (e *Entry) Arrival() time.Time { return cmp.Or(e.Arrived, e.Time) }

// Task is the text of a task, and its metadata as JSON.
type Task struct {
	Text     string          `json:"text,omitempty"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Masked says that masking changed the metadata, and Withheld that none of the task was kept.
	Masked   bool `json:"masked,omitempty"`
	Withheld bool `json:"withheld,omitempty"`
}

// decisionRecord is an entry as it is stored, queued for a judge and shared in a
// fleet. It is a released format: add fields, and never rename one.
type decisionRecord struct {
	ID                string             `json:"id,omitempty"`
	Namespace         string             `json:"namespace"`
	Time              time.Time          `json:"time"`
	Agent             *string            `json:"agent"`
	Delegated         bool               `json:"delegated"`
	Reason            core.Reason        `json:"reason"`
	ChangedBy         []core.Factor      `json:"changed_by,omitempty"`
	Skill             string             `json:"skill"`
	Context           map[string]string  `json:"context"`
	Policy            string             `json:"policy"`
	Mode              contract.Mode      `json:"mode"`
	Group             core.Group         `json:"group,omitempty"`
	Propensity        float64            `json:"propensity"`
	TraceID           string             `json:"trace_id,omitempty"`
	Recommended       string             `json:"recommended,omitempty"`
	RecommendedReason core.Reason        `json:"recommended_reason,omitempty"`
	From              string             `json:"from,omitempty"`
	Proposed          string             `json:"proposed,omitempty"`
	Session           string             `json:"session,omitempty"`
	SuccessValue      float64            `json:"success_value,omitempty"`
	Tag               tagRecord          `json:"tag"`
	Degraded          bool               `json:"degraded,omitempty"`
	Explore           *bool              `json:"explore,omitempty"`
	FromRegistry      bool               `json:"from_registry,omitempty"`
	Loop              bool               `json:"loop,omitempty"`
	Previous          string             `json:"previous,omitempty"`
	Specialists       []string           `json:"specialists,omitempty"`
	Attempts          int                `json:"attempts,omitempty"`
	After             string             `json:"after,omitempty"`
	Failed            []string           `json:"failed,omitempty"`
	Plan              []stepRecord       `json:"plan,omitempty"`
	Fallback          string             `json:"fallback,omitempty"`
	Triage            *triageRecord      `json:"triage,omitempty"`
	Candidates        []candidateRecord  `json:"candidates"`
	Ineligible        []ineligibleRecord `json:"ineligible,omitempty"`

	Text         string            `json:"text,omitempty"`
	Whole        *Task             `json:"whole,omitempty"`
	TextHash     uint32            `json:"text_hash,omitempty"`
	Digest       string            `json:"digest,omitempty"`
	Revisions    map[string]string `json:"revisions,omitempty"`
	TraceParent  string            `json:"traceparent,omitempty"`
	SenderWorked *bool             `json:"sender_worked,omitempty"`
	Opinion      triage.Opinion    `json:"opinion,omitzero"`
	Root         string            `json:"root,omitempty"`
	Arrived      time.Time         `json:"arrived,omitzero"`
	FromSteps    bool              `json:"from_steps,omitempty"`
	Unit         string            `json:"unit,omitempty"`
	Share        float64           `json:"share,omitempty"`
	StatedValue  float64           `json:"stated_value,omitempty"`
	Paced        *float64          `json:"paced,omitempty"`
	NoOutcome    bool              `json:"no_outcome,omitempty"`
	Shared       bool              `json:"shared,omitempty"`
}

type tagRecord struct {
	Source     string   `json:"source"`
	Rules      []string `json:"rules,omitempty"`
	Confidence float64  `json:"confidence,omitempty"`
}

// Candidates are most of a stored decision, so their fields have numbers for names.
type candidateRecord struct {
	Agent        string   `json:"agent" cbor:"1,keyasint"`
	Mean         float64  `json:"mean" cbor:"2,keyasint"`
	StdDev       float64  `json:"stddev" cbor:"3,keyasint"`
	Score        float64  `json:"score" cbor:"4,keyasint"`
	Observations int      `json:"observations" cbor:"5,keyasint"`
	Cost         *float64 `json:"cost,omitzero" cbor:"6,keyasint,omitzero"`
	Tokens       *float64 `json:"tokens,omitzero" cbor:"7,keyasint,omitzero"`
	Price        float64  `json:"price,omitzero" cbor:"8,keyasint,omitzero"`
}

type stepRecord struct {
	Agent  string   `json:"agent"`
	Chance float64  `json:"chance"`
	Cost   *float64 `json:"cost,omitempty"`
}

type triageRecord struct {
	Agent       string   `json:"agent"`
	Confidence  float64  `json:"confidence"`
	Sure        bool     `json:"sure"`
	Threshold   float64  `json:"threshold"`
	Words       []string `json:"words,omitempty"`
	FollowUp    bool     `json:"follow_up,omitempty"`
	Several     bool     `json:"several,omitempty"`
	WithoutCall string   `json:"without_call,omitempty"`
}

type ineligibleRecord struct {
	Agent  string `json:"agent"`
	Reason string `json:"reason"`
}

func recordOf(e *Entry) *decisionRecord {
	return &decisionRecord{
		ID: e.ID, Namespace: e.Namespace, Time: e.Time, Agent: e.Agent, Delegated: e.Delegated, Reason: e.Reason, ChangedBy: e.ChangedBy,
		Skill: e.Skill, Context: e.Context, Policy: e.Policy, Mode: e.Mode, Propensity: e.Propensity, TraceID: e.TraceID,
		Recommended: e.Recommended, RecommendedReason: e.RecommendedReason, From: e.From, Proposed: e.Proposed, Session: e.Session,
		SuccessValue: e.SuccessValue, Tag: tagRecord(e.Tag), Degraded: e.Degraded, Loop: e.Loop, Previous: e.Previous, Specialists: e.Specialists,
		Explore: e.Explore, FromRegistry: e.FromRegistry, Group: e.Group, Attempts: e.Attempts, After: e.After, Failed: e.Failed, Fallback: e.Fallback, Triage: (*triageRecord)(e.Triage),
		Plan:       convert(e.Plan, func(s contract.Step) stepRecord { return stepRecord(s) }),
		Candidates: convert(e.Candidates, func(c contract.Candidate) candidateRecord { return candidateRecord(c) }),
		Ineligible: convert(e.Ineligible, func(i contract.Ineligible) ineligibleRecord { return ineligibleRecord(i) }),

		Text: e.Text, Whole: e.Whole, TextHash: e.TextHash, Digest: e.Digest, Revisions: e.Revisions, TraceParent: e.TraceParent,
		SenderWorked: e.SenderWorked, Unit: e.Unit, Share: e.Share, StatedValue: e.StatedValue, Paced: e.Paced,
		Opinion: e.Opinion, Root: e.Root, Arrived: e.Arrived, FromSteps: e.FromSteps, NoOutcome: e.NoOutcome, Shared: e.Shared,
	}
}

func (r *decisionRecord) entry() *Entry {
	return &Entry{
		Decision: contract.Decision{
			ID: r.ID, Namespace: r.Namespace, Time: r.Time, Agent: r.Agent, Delegated: r.Delegated, Reason: r.Reason, ChangedBy: r.ChangedBy,
			Skill: r.Skill, Context: r.Context, Policy: r.Policy, Mode: r.Mode, Propensity: r.Propensity, TraceID: r.TraceID,
			Recommended: r.Recommended, RecommendedReason: r.RecommendedReason, From: r.From, Proposed: r.Proposed, Session: r.Session,
			SuccessValue: r.SuccessValue, Tag: contract.Tag(r.Tag), Degraded: r.Degraded, Loop: r.Loop, Previous: r.Previous, Specialists: r.Specialists,
			Explore: r.Explore, FromRegistry: r.FromRegistry, Group: r.Group, Attempts: r.Attempts, After: r.After, Failed: r.Failed, Fallback: r.Fallback, Triage: (*contract.Triage)(r.Triage),
			Plan:       convert(r.Plan, func(s stepRecord) contract.Step { return contract.Step(s) }),
			Candidates: convert(r.Candidates, func(c candidateRecord) contract.Candidate { return contract.Candidate(c) }),
			Ineligible: convert(r.Ineligible, func(i ineligibleRecord) contract.Ineligible { return contract.Ineligible(i) }),
		},
		Text: r.Text, Whole: r.Whole, TextHash: r.TextHash, Digest: r.Digest, Revisions: r.Revisions, TraceParent: r.TraceParent,
		SenderWorked: r.SenderWorked, Unit: r.Unit, Share: r.Share, StatedValue: r.StatedValue, Paced: r.Paced,
		Opinion: r.Opinion, Root: r.Root, Arrived: r.Arrived, FromSteps: r.FromSteps, NoOutcome: r.NoOutcome, Shared: r.Shared,
	}
}

// MarshalJSON writes the entry's record.
func (e *Entry) MarshalJSON() ([]byte, error) { return json.Marshal(recordOf(e)) }

// UnmarshalJSON reads what MarshalJSON wrote.
func (e *Entry) UnmarshalJSON(data []byte) error {
	var r decisionRecord
	err := json.Unmarshal(data, &r)
	*e = *r.entry()
	return err
}

// convert keeps nil apart from empty, as JSON does.
func convert[From, To any](list []From, one func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = one(item)
	}
	return converted
}
