// Package conversation reads a session's steps as requests, jobs and wrong turns.
//
// A reading depends on the steps and on people's reviews alone. What triage
// thought of a message is stored with its step, so every sidecar reads alike,
// and no conversation is judged by what it taught.
package conversation

import "cadmas/core/triage"

// Type is what happened in a step.
type Type string

// The types of a step.
const (
	// User is a message of the user's. Agent, if set, is who received it.
	User Type = "user"
	// Handoff gives the conversation from Agent to To.
	Handoff Type = "handoff"
	// Call gives To a task, and To's reply returns to Agent.
	Call Type = "call"
	// Tool is Agent's use of the tool Name.
	Tool Type = "tool"
	// Reply is what Agent said to the user, or to its caller.
	Reply Type = "reply"
	// Failure ends Agent's turn without a reply, for the reason in Error.
	Failure Type = "error"
)

// Step is one fact about a conversation. Its JSON is a stored format.
type Step struct {
	// ID is unique in its session, and Time is in Unix nanoseconds. Every step has both.
	ID   string `json:"id"`
	Time int64  `json:"time"`
	// After names the step before this one. It outranks Time, since clocks differ.
	After string `json:"after,omitempty"`
	// Parent names the call that this step is part of, which keeps parallel calls apart.
	Parent string `json:"parent,omitempty"`
	// Gap says that steps may be missing before this one.
	Gap bool `json:"gap,omitempty"`

	Type  Type   `json:"type"`
	Agent string `json:"agent,omitempty"`
	To    string `json:"to,omitempty"`
	Name  string `json:"name,omitempty"`
	Error string `json:"error,omitempty"`
	// Specialists are those whom Agent could have chosen, if that is known.
	Specialists []string `json:"specialists,omitempty"`
	// Steered says that the sidecar chose To, and Proposed is then the choice of
	// the framework's triage, if that was asked.
	Steered  bool   `json:"steered,omitempty"`
	Proposed string `json:"proposed,omitempty"`

	// Text is the user's message, and Opinion what triage made of it on arrival.
	Text    string         `json:"text,omitempty"`
	Opinion triage.Opinion `json:"opinion,omitzero"`
	// Task stands for words that are not kept: a call's, or a user's where no text is stored.
	Task Sketch `json:"task,omitempty"`
	// Question says that a reply asked something.
	Question bool `json:"question,omitempty"`
}
