package conversation

import "cadmas/core/triage"

// Reading is what a conversation's steps mean. Its integers are positions in the steps.
type Reading struct {
	// Jobs are in the order of their first steps.
	Jobs    []Job
	Lessons []Lesson
	// Turns says, for each agent that hands out requests, where the conversation
	// stands if the next message reaches it.
	Turns map[string]triage.Turn
}

// Job is one agent's work on one request, however many messages that takes.
type Job struct {
	// Step began it: a handoff, a call or, where nobody handed on, the user's
	// message. Message is the user's latest at that time, or -1.
	Step, Message int
	// Steps are all that belong to it, whose costs are the job's. The handoff of a
	// follow-up to the same agent is among them.
	Steps []int
	// Previous is the position in Jobs of the job under which From had the request, or -1.
	Previous    int
	From, Agent string
	Specialists []string
	State       State
	// Worked says that the agent served the request, so that a verdict on the session is about it.
	Worked    bool
	WrongTurn *WrongTurn
}

// State is how far a job has got.
type State string

// The states of a job.
const (
	Open     State = "open"
	Finished State = "finished"
	Passed   State = "passed"
	Failed   State = "failed"
)

// WrongTurn says that a job's sender should have chosen otherwise.
type WrongTurn struct {
	// Better is whom the sender should have chosen, and Resolver who did the work.
	// Either is empty if that is not known, or is nobody.
	Better, Resolver string
	// Sure is false for one that is only possible, which teaches nothing.
	Sure bool
	Why  Why
	// Wasted are the steps that the right choice would have spared.
	Wasted []int
}

// Why is the ground for a wrong turn, from a short list.
type Why string

// Reviewed is the ground of a wrong turn that a person named.
const Reviewed Why = "reviewed"

// Lesson is what one handoff or call teaches triage about the user's message.
type Lesson struct {
	// Step is the sender's first choice for Message, and is in no other lesson.
	Step, Message int
	triage.Label
}

// Reviews holds whose job people say a request was, by the id of the job's first
// step. An empty name means nobody's.
type Reviews map[string]string

// Order returns the positions of steps in the order in which they happened,
// whatever order they came in. Of steps with one id, it keeps the first.
func Order(steps []Step) []int { return nil }

// Read interprets steps that are in order.
func Read(steps []Step, reviews Reviews) Reading { return Reading{} }
