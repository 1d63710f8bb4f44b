// Package sdk is all that a Go plugin needs: implement [Tagger] or [Judge], and
// call [ServeTagger] or [ServeJudge] from main.
//
// Methods are called concurrently. Their context carries the sidecar's deadline
// and its OpenTelemetry span, and what they log with log/slog appears in the
// sidecar's log. Package plugintest calls a plugin from its own tests.
package sdk

import "context"

// Task is a piece of work for an agent.
type Task struct {
	// Text is untrusted. Of a long text, Tag sees the start and the end.
	Text string
	// Metadata is whatever JSON the caller attached.
	Metadata map[string]any
	// Skills are those that the registry's agents declare. There may be none.
	Skills []string
}

// Tag says what kind of work a task is.
type Tag struct {
	Skill string
	// Context holds up to eight labels. Each combination is learned apart, so
	// keep them few and coarse.
	Context map[string]string
	// Confidence runs from 0 to 1. A chain asks its next tagger when it is low.
	Confidence float64
	// Rules names the rules that fired, for the decision's explanation.
	Rules []string
}

// Tagger tags tasks. After an error the handoff is answered from the default
// rules and marked as degraded.
type Tagger interface {
	Tag(context.Context, Task) (Tag, error)
}

// Subtask is one step of a task. If its tag has no skill, the sidecar has the
// text tagged.
type Subtask struct {
	Text string
	Tag  Tag
}

// Decomposer is a [Tagger] that can also split a task into steps (Eq. 6). It
// returns none for a task that is a single step.
type Decomposer interface {
	Decompose(context.Context, Task) ([]Subtask, error)
}

// Result is what an agent made of a task. All of it is untrusted.
type Result struct {
	Text string
	// Files maps relative, slash-separated paths to contents.
	Files map[string]string
	// Transcript is the conversation that led to Text, oldest first. It is empty
	// unless the caller sent it.
	Transcript []Message
}

// Message is one entry of a transcript.
type Message struct {
	// Role is, for instance, user, assistant or tool.
	Role string
	// Name is the agent or tool that wrote it, if known.
	Name    string
	Content string
}

// Verdict grades a result.
type Verdict struct {
	// Score runs from 0, a failure, to 1, a success.
	Score float64
	// Detail gives the reason, for people.
	Detail string
	// Cost is what judging cost, in money, like the outcomes' costs.
	Cost float64
	// AtFault may name the agent whose fault a failure was, when the transcript
	// shows several.
	AtFault string
	// Abstained says that the judge could not tell, or left this result out of
	// its sample. Score and AtFault then mean nothing, and Cost still counts.
	Abstained bool
}

// Judge grades results. A bad result is a low score. Nothing is learned about
// the agent if the judge abstains or returns an error, but an error also shows
// the judge as failing.
type Judge interface {
	Judge(context.Context, Task, Result) (Verdict, error)
}
