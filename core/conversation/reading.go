package conversation

import (
	"slices"

	"cadmas/core/triage"
)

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
	// Step began it: a handoff, a call or, where nobody handed on, the user's message
	// or the agent's own first step. Message is the user's latest at that time, or -1.
	Step, Message int
	// Steps are Step, the handoffs and calls that brought it follow-ups, and the
	// agent's tools, replies and errors. No step is in two jobs.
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
	// Better is whom the sender should have chosen, which may be itself, and Resolver
	// who did the work. Either is empty if that is not known, or is nobody.
	Better, Resolver string
	// Sure is false for one that is only possible, which teaches nothing.
	Sure bool
	Why  Why
	// Wasted are the steps that the right choice would have spared.
	Wasted []int
}

// Why is the ground for a wrong turn, from a short list.
type Why string

// The grounds of a sure wrong turn.
const (
	// NoWork says that the agent handed the message on without using a tool.
	NoWork Why = "no_work"
	// RepeatedCall says that the caller gave nearly the same task to another agent next.
	RepeatedCall Why = "repeated_call"
	// RepeatedMessage says that the user wrote nearly the same again, and another agent served it.
	RepeatedMessage Why = "repeated_message"
	// Misfit says that the request soon went to another agent, and that earlier
	// requests like it were that agent's.
	Misfit Why = "misfit"
	// Reviewed says that a person named it.
	Reviewed Why = "reviewed"
)

// The grounds of a possible wrong turn.
const (
	// SharedMessage says that another agent went on with the same message, which may hold two requests.
	SharedMessage Why = "shared_message"
	// ShortJob says that the agent only replied, and that the next message went
	// elsewhere. The user may have changed the subject.
	ShortJob Why = "short_job"
	// Unresolved says that the agent handed the message on, and nobody whom the sender is known to reach served it.
	Unresolved Why = "unresolved"
)

// Lesson is what one handoff or call teaches triage about the user's message.
type Lesson struct {
	// Step is the sender's first choice for Message, and is in no other lesson.
	Step, Message int
	triage.Label
}

// Reviews holds whose job people say a request was, by the id of the job's first
// step. An empty name means nobody's.
type Reviews map[string]string

// Read interprets steps that are in order, in time proportional to their number.
func Read(steps []Step, reviews Reviews) Reading {
	r := &reader{steps: steps, reviews: reviews}
	r.walk()
	latest := r.compare()
	// A verdict can rest on those of later hops, and never on earlier ones.
	for _, h := range slices.Backward(r.hops) {
		h.wrong = r.judge(h)
	}
	reading := Reading{Jobs: r.jobs(), Lessons: r.lessons(), Turns: map[string]triage.Turn{}}
	for sender, h := range latest {
		reading.Turns[sender] = triage.Turn{Agent: h.to, Asked: r.asked}
	}
	return reading
}

// reader holds one reading under way. It turns steps into hops (hop.go), sets each
// beside its alternatives (option.go), judges it (judge.go), and then sums the hops
// up as jobs (job.go) and lessons (lesson.go).
type reader struct {
	steps   []Step
	reviews Reviews
	hops    []*hop
	// chosen holds each sender and receiver of a handoff or call.
	chosen map[[2]string]bool
	// asked says that the latest reply was a question, and usesTools that any agent used a tool.
	asked, usesTools bool
}
