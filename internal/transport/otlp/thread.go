package otlp

import (
	"slices"
	"time"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
)

// thread joins a session's turns. Most frameworks make a trace of each message, but
// AutoGen makes one of each turn, and a program's own span can hold a whole session.
type thread struct {
	last *turn
	// path has the agents that the current message was handed along, without loops.
	path []string
	// clock keeps steps apart that a coarse clock gave one time.
	clock int64
}

// follow returns the steps of the next turn, after any that lead up to it.
// isSpecialist says that its agent is more often handed work than it hands it out.
func (th *thread) follow(t *turn, isSpecialist bool) (steps []contract.ConversationStep) {
	var before []step
	handed := th.last != nil && th.last.to == t.agent
	fresh, gap := th.begins(t)
	if last := th.last; fresh {
		// Without content, only the agent that a message starts at shows that others went before.
		gap = gap || (t.input.message == 0 && isSpecialist && (last == nil || last.agent != t.agent))
		before = append(before, t.step(t.start, t.id, contract.ConversationStep{Type: conversation.User, Text: t.input.text}))
	} else {
		if !gap && th.passes(t) {
			handed = true
			before = append(before, last.step(t.start, last.id, contract.ConversationStep{Type: conversation.Handoff, To: t.agent}))
		}
		if t.input.message = last.input.message; t.silent {
			t.steps[len(t.steps)-1].Question = last.output.asks
		}
	}
	for _, s := range append(before, t.steps...) {
		th.clock = max(th.clock+1, s.at)
		s.Time = contract.TimeOf(time.Unix(0, th.clock))
		steps = append(steps, s.ConversationStep)
	}
	steps[0].Gap = gap || t.torn
	if at := slices.Index(th.path, t.agent); at >= 0 && !fresh {
		th.path = th.path[:at]
	} else if fresh || !handed {
		th.path = nil
	}
	th.last, th.path = t, append(th.path, t.agent)
	t.steps, t.input.text = nil, ""
	return steps
}

// begins reports whether a turn begins a new message, and whether turns are missing
// before it. A model's input repeats the conversation, which shows what was sampled away.
func (th *thread) begins(t *turn) (fresh, gap bool) {
	last, in := th.last, t.input
	if last == nil {
		return true, in.earlier != 0 || in.last > fromUser
	}
	sameMessage := in.message == last.input.message
	switch {
	case last.trace == t.trace && last.to == t.agent:
		return false, false
	case last.trace == t.trace && last.run == t.run:
		return last.yields || (in.last == fromUser && !sameMessage && in.earlier == last.input.message), false
	case in.last == unseen && last.to != "":
		return last.to != t.agent, last.to != t.agent
	case in.last == unseen:
		return t.team == "" || last.agent != t.agent || last.yields || !last.midway && !t.silent, false
	case in.last == fromUser && sameMessage && (last.to == t.agent || (th.passes(t) && t.start-last.end < int64(time.Second))):
		return false, false
	case in.last == fromUser:
		return true, in.earlier != 0 && in.earlier != last.input.message
	case !sameMessage:
		return true, true
	}
	return false, !th.leadsTo(t)
}

// leadsTo reports whether the last turn explains how the input of the next one ends.
func (th *thread) leadsTo(t *turn) bool {
	if last := th.last; t.input.last != fromPeer {
		return last.agent == t.agent && last.to == "" && (last.midway || t.input.last == fromAgent)
	}
	return th.last.to == t.agent || (th.last.to == "" && th.last.agent != t.agent)
}

// passes reports whether the last turn passed the message on with no span to show
// it: a router named the next agent, or a worker's answer returned to its supervisor.
func (th *thread) passes(t *turn) bool {
	returns := len(th.path) > 1 && th.path[len(th.path)-2] == t.agent
	return th.last.to == "" && th.last.agent != t.agent && (returns || th.last.names(t.agent))
}
