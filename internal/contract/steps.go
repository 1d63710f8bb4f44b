package contract

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"

	"cadmas/core/conversation"
)

// Steps tells what happened in a conversation.
type Steps struct {
	Namespace string `json:"namespace,omitempty"`
	Session   string `json:"session"`
	// Specialists are those whom the first agent can reach.
	Specialists []string           `json:"specialists,omitempty"`
	Steps       []ConversationStep `json:"steps"`
	// SentAt is the sender's clock as it sends, by which the sidecar corrects the steps' times.
	SentAt Time `json:"sent_at,omitempty"`
	// Taught says that the steps come from a recording, and have ids. They are then
	// remembered past the retention, as [TaughtPrefix] describes.
	Taught bool `json:"taught,omitempty"`
	// Traced says that the steps were read from spans. They yield to an adapter's.
	Traced bool `json:"-"`
}

// ConversationStep is one thing that happened. [conversation.Step] explains the fields that it shares.
type ConversationStep struct {
	ID     string `json:"id,omitempty"`
	Time   Time   `json:"time,omitempty"`
	After  string `json:"after,omitempty"`
	Parent string `json:"parent,omitempty"`
	Gap    bool   `json:"gap,omitempty"`

	Type        conversation.Type `json:"type"`
	Agent       string            `json:"agent,omitempty"`
	To          string            `json:"to,omitempty"`
	Name        string            `json:"name,omitempty"`
	Specialists []string          `json:"specialists,omitempty"`
	// Text is kept only for a user's message.
	Text     string `json:"text,omitempty"`
	Question bool   `json:"question,omitempty"`
	// Skill, Context and Metadata say more of a user's message, as they do of a [Task].
	Skill    string         `json:"skill,omitempty"`
	Context  Labels         `json:"context,omitzero"`
	Metadata map[string]any `json:"metadata,omitempty"`
	// Error is why a step of the type error ended a turn: failed, unavailable or cancelled.
	Error string `json:"error,omitempty"`

	// Cost, Tokens and LatencyMS are what Agent spent on this step.
	Cost      *float64 `json:"cost,omitempty"`
	Tokens    *float64 `json:"tokens,omitempty"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`

	// DecisionID is the answer of learned triage that a handoff or call followed.
	// PoolDecisions chose the member or the model that took this step for Agent.
	DecisionID    string   `json:"decision_id,omitempty"`
	PoolDecisions []string `json:"pool_decisions,omitempty"`
	// Version is a hash of the instructions, model and descriptions by which Agent chose To.
	Version string `json:"version,omitempty"`
	TraceID string `json:"trace_id,omitempty"`
	SpanID  string `json:"span_id,omitempty"`
	// Unsampled says that the program's sampler dropped the trace, so the sidecar adds no span to it.
	Unsampled bool `json:"unsampled,omitempty"`
}

// Task returns a user's message as a task.
func (s ConversationStep) Task() Task {
	return Task{Text: s.Text, Skill: s.Skill, Context: s.Context, Metadata: s.Metadata}
}

// StepFailed is the error of a step that names none.
const StepFailed = "failed"

// Validate returns the first problem with the steps.
func (s Steps) Validate() error {
	switch {
	case s.Session == "":
		return InvalidField.Errorf("session is missing; name the conversation that the steps belong to")
	case len(s.Steps) == 0:
		return InvalidField.Errorf(`steps is empty; send at least one, such as {"type": "user", "text": "I want my money back"}`)
	case len(s.Steps) > MaxSteps:
		return LimitExceeded.Errorf("steps has %d entries, and the limit is %d; send fewer at a time", len(s.Steps), MaxSteps)
	}
	for i, step := range s.Steps {
		if problem, ok := step.check().(*Problem); ok { //nolint:errorlint // check wraps nothing
			problem.Detail = fmt.Sprintf("steps[%d].%s", i, problem.Detail)
			return problem
		}
	}
	return cmp.Or(
		checkOptional("namespace", s.Namespace),
		CheckName("session", s.Session),
		checkNames("specialists", s.Specialists, MaxAgents),
		s.SentAt.check("sent_at"),
	)
}

var stepTypes = []conversation.Type{
	conversation.User, conversation.Handoff, conversation.Call, conversation.Tool, conversation.Reply, conversation.Failure,
}

func (s ConversationStep) check() error {
	span, err := hex.DecodeString(s.SpanID)
	switch {
	case !slices.Contains(stepTypes, s.Type):
		return InvalidField.Errorf("type is %.40q; use one of %v", s.Type, stepTypes)
	case s.Type != conversation.User && s.Agent == "":
		return InvalidField.Errorf("agent is missing; say who took the step")
	case (s.Type == conversation.Handoff || s.Type == conversation.Call) && s.To == "":
		return InvalidField.Errorf("to is missing; say who got the %s", s.Type)
	case !slices.Contains([]string{"", StepFailed, string(Unavailable), string(Cancelled)}, s.Error):
		return InvalidField.Errorf("error is %.40q; use failed, unavailable or cancelled", s.Error)
	case s.SpanID != "" && (err != nil || len(span) != 8):
		return InvalidField.Errorf("span_id is %.40q; use the 16 hexadecimal digits of a span's id", s.SpanID)
	}
	return cmp.Or(
		checkOptional("id", s.ID), checkOptional("after", s.After), checkOptional("parent", s.Parent),
		checkOptional("agent", s.Agent), checkOptional("to", s.To), checkOptional("name", s.Name),
		checkOptional("decision_id", s.DecisionID), checkOptional("version", s.Version),
		checkNames("specialists", s.Specialists, MaxAgents), checkNames("pool_decisions", s.PoolDecisions, MaxIDs),
		checkRange("cost", s.Cost, MaxAmount), checkRange("tokens", s.Tokens, MaxAmount), checkRange("latency_ms", s.LatencyMS, MaxAmount),
		s.Time.check("time"), checkTraceID(s.TraceID), new(s.Task()).check(),
	)
}

// MaxSteps is how many steps one session can have.
const MaxSteps = 10_000

// StepsReceipt acknowledges steps that are on disk.
type StepsReceipt struct {
	// Stored counts those that were new.
	Stored int `json:"stored"`
}
