package event

import (
	"fmt"
	"time"

	"cadmas/core/conversation"
	"cadmas/core/triage"
	"cadmas/internal/contract"
)

// Steps are some of what happened in a conversation.
type Steps struct {
	Session string `json:"session"`
	// Specialists are those whom the conversation's first agent can reach.
	Specialists []string `json:"specialists,omitempty"`
	// Traced steps were read from spans, and yield to an adapter's.
	Traced bool   `json:"traced,omitempty"`
	List   []Step `json:"list"`
	// Tags holds those of the messages with which jobs began, by the ids of their steps.
	Tags map[string]Tag `json:"tags,omitempty"`
	// Taught says that they came from a recording.
	Taught bool `json:"taught,omitempty"`
}

// Step is a step with all that a reading does not depend on.
type Step struct {
	conversation.Step
	// Dated replaces Time as the date of a decision, if that was in the future or long past.
	Dated     int64    `json:"dated,omitempty"`
	Cost      *float64 `json:"cost,omitempty"`
	Tokens    *float64 `json:"tokens,omitempty"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`
	// Decision is the one that a handoff followed, and Audit the agent that the
	// sidecar was sure of, if it left the choice to the framework all the same.
	Decision string `json:"decision,omitempty"`
	Audit    string `json:"audit,omitempty"`
	// Pool holds the decisions that chose who took the step for its agent.
	Pool      []string `json:"pool,omitempty"`
	Version   string   `json:"version,omitempty"`
	TraceID   string   `json:"trace_id,omitempty"`
	SpanID    string   `json:"span_id,omitempty"`
	Unsampled bool     `json:"unsampled,omitempty"`
}

// Tag is a message's skill and context.
type Tag struct {
	Skill   string            `json:"skill"`
	Context map[string]string `json:"context,omitempty"`
	Source  string            `json:"source"`
}

// Review is a person's word on whose job the request at a step was. The latest stands.
type Review struct {
	Session string `json:"session"`
	Step    string `json:"step"`
	// Agent is empty for nobody.
	Agent string    `json:"agent,omitempty"`
	Undo  bool      `json:"undo,omitempty"`
	Given time.Time `json:"given"`
}

// Feedback is a verdict on a whole session. It teaches through the outcomes that
// credit it, which are made anew in a further round when the reading changes.
type Feedback struct {
	Session string `json:"session"`
	ID      string `json:"id"`
	Round   int    `json:"round,omitempty"`
	// Given is when it came. It is about the messages up to then.
	Given     int64           `json:"given"`
	Agent     string          `json:"agent,omitempty"`
	Source    contract.Source `json:"source,omitempty"`
	Score     float64         `json:"score"`
	Cost      *float64        `json:"cost,omitempty"`
	Tokens    *float64        `json:"tokens,omitempty"`
	LatencyMS *float64        `json:"latency_ms,omitempty"`
}

// OutcomeID is that of the outcomes of this round.
func (f *Feedback) OutcomeID() string {
	if f.Round == 0 {
		return f.ID
	}
	return fmt.Sprintf("%s/%d", f.ID, f.Round)
}

// Reading is one thing that a conversation's reading said of one step: what it
// teaches, or that it was a wrong turn. Of those with one session and key, only
// the one that saw the most counts. One that says nothing withdraws the others.
type Reading struct {
	Session string `json:"session"`
	Key     string `json:"key"`
	// Began is the time of the first step that was read, by which an erasure knows a late reading.
	Began int64 `json:"began,omitempty"`
	// Seen counts the steps and reviews that were read.
	Seen      int        `json:"seen"`
	Lesson    *Lesson    `json:"lesson,omitempty"`
	WrongTurn *WrongTurn `json:"wrong_turn,omitempty"`
}

// Lesson teaches triage where a message belonged.
type Lesson struct {
	triage.Label
	// Message is the id of the step whose text the features are of.
	Message  string          `json:"message,omitempty"`
	Features triage.Features `json:"features"`
	// Unlearned says that the namespace was not learning.
	Unlearned bool `json:"unlearned,omitempty"`
	// Routing is set for a message's first lesson, so that each message counts once.
	Routing *Routing `json:"routing,omitempty"`
}

// Routing is how a message was first routed.
type Routing struct {
	// Taken is where it went, and Audit is as in [Step].
	Taken string `json:"taken"`
	Audit string `json:"audit,omitempty"`
	// Savable says that the sidecar would have needed no call to send it to its resolver.
	Savable bool `json:"savable,omitempty"`
	// Assignment is set if there was a control group.
	Assignment *Assignment `json:"assignment,omitempty"`
}

// WrongTurn is a sure one.
type WrongTurn struct {
	From   string `json:"from"`
	Agent  string `json:"agent"`
	Better string `json:"better,omitempty"`
}

// Session returns the conversation that the event is part of, or "".
func (e Event) Session() string {
	switch {
	case e.Steps != nil:
		return e.Steps.Session
	case e.Review != nil:
		return e.Review.Session
	case e.Feedback != nil:
		return e.Feedback.Session
	case e.Reading != nil:
		return e.Reading.Session
	}
	return ""
}
