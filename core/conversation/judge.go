package conversation

import (
	"slices"

	"cadmas/core/triage"
)

// The similarities from which two texts count as one request.
const (
	sameMessage = 0.85
	sameTask    = 0.55
	// A caller often rewords a task for an agent that has the tools which the first one lacked.
	rewordedTask = 0.3
)

// minRepeat is the size of a sketch from which a repeated follow-up is more than a second "Yes, please".
const minRepeat = 12

// The leads in triage's opinion, as log odds, from which a message is one agent's and not another's.
const (
	misfitLead = 2.0
	fitLead    = 1.0
)

// judge returns the wrong turn that a hop was, or nil.
func (r *reader) judge(h *hop) *WrongTurn {
	if agent, reviewed := r.review(h); reviewed {
		if agent == h.to {
			return nil
		}
		return &WrongTurn{Better: agent, Resolver: agent, Sure: true, Why: Reviewed, Wasted: h.wasted()}
	}
	if !h.chosen() || h.options[0].failed || h.options[0].kept {
		return nil
	}
	next, w := h.successor()
	switch {
	case h.bouncedToSender():
		// A sender that was itself chosen for the message may have consulted the agent.
		if w = (WrongTurn{Better: h.from, Resolver: h.from, Why: NoWork}); h.sender.chosen() {
			w.Why = SharedMessage
		}
	case next == nil:
		w.Why = r.unresolved(h)
	case w.Better == h.to || h.consulted():
	case next.head.number != h.number:
		w.Why = r.movedOn(h, next.head, w.Better)
	case h.options[0].ended == 0 || h.options[0].ended > h.options[1].head.step: // the two ran side by side
	case h.options[0].passed:
		w.Why = r.handedOn(h, next, w.Better)
	default:
		w.Why = r.calledNext(h, w.Better)
	}
	if w.Why == "" {
		return nil
	}
	w.Sure, w.Wasted = !slices.Contains([]Why{SharedMessage, ShortJob, Unresolved}, w.Why), h.wasted()
	return &w
}

func (r *reader) review(h *hop) (agent string, reviewed bool) {
	if h.step >= 0 {
		agent, reviewed = r.reviews[r.steps[h.step].ID]
	}
	return agent, reviewed
}

// successor returns the next option that counts, and who served the request in the end.
func (h *hop) successor() (*option, WrongTurn) {
	for i := 1; i < len(h.options); i++ {
		o := &h.options[i]
		if w := o.head.wrong; w != nil && w.Sure && o.head.from == h.from {
			return o, WrongTurn{Better: w.Better, Resolver: w.Resolver}
		}
		if o.served && !consultant(h.options[i:]) {
			return o, WrongTurn{Better: o.head.to, Resolver: o.resolver}
		}
	}
	return nil, WrongTurn{}
}

// bouncedToSender reports whether the agent did nothing at all, and its sender then served the message itself.
func (h *hop) bouncedToSender() bool {
	own := h.options[0]
	return own.passed && !own.busy && !own.replied && own.senderServed && len(h.thisRound()) == 1
}

// consulted reports whether the agent got the message back from another, and served it.
func (h *hop) consulted() bool {
	return h.kind == Handoff && slices.ContainsFunc(h.thisRound()[1:], func(o option) bool { return o.served && o.head.to == h.to })
}

// unresolved judges a hop that no alternative followed.
func (r *reader) unresolved(h *hop) Why {
	own := h.options[0]
	if h.kind != Handoff || h.busy || h.replied || !h.passed || own.senderBusy {
		return ""
	}
	over := slices.ContainsFunc(h.options, func(o option) bool {
		return slices.ContainsFunc(o.hops, func(g *hop) bool { return g.replied || g.failed || g.number != h.number })
	})
	// An agent that hands out requests which its sender cannot is a step on the right route.
	returned := slices.ContainsFunc(own.hops[1:], func(g *hop) bool { return g.to == h.to })
	if !over || (own.served && (h.specialists != nil || returned)) {
		return ""
	}
	return Unresolved
}

// handedOn judges an agent that handed on the message that it was given.
func (r *reader) handedOn(h *hop, next *option, better string) Why {
	own, lead := h.options[0], r.lead(h, better)
	switch {
	// Where a conversation's start is missing, its hub is unknown, and this may be the way there.
	case r.steps[0].Gap && h.sender.kind == User && next.head.from != h.from && !own.busy:
		return SharedMessage
	// Where the next agent also just replies and hands back, the two may be stages of one job.
	case !own.busy && own.replied && (r.fits(h, better) || (next.passed && !next.busy && !next.asked && lead < fitLead)):
		return SharedMessage
	case !own.busy && r.resumed(h, better) && lead < misfitLead:
		return SharedMessage
	// In a team without tools, it may have served its part in the words with which it handed on.
	case !r.usesTools && r.opinion(h).Shares(h.to):
		return SharedMessage
	case !own.busy:
		return NoWork
	case own.senderBusy:
		return ""
	case lead >= misfitLead && !r.opinion(h).Several:
		return Misfit
	case own.replied || lead <= -fitLead:
		return ""
	}
	return SharedMessage
}

// resumed reports whether the agent chose another itself, and went to work on the
// same request with the user's next message. A message that starts afresh at the
// sender is a request of its own, unless it answers a question or the first asked for both agents.
func (r *reader) resumed(h *hop, other string) bool {
	n := len(h.thisRound())
	if n == len(h.options) || h.options[1].head.from != h.to || h.options[n].head.to != h.to || !h.options[n].busy {
		return false
	}
	next := h.options[n].head
	afresh := next.from == h.from && next.sender.kind == User && !next.afterQuestion
	return !afresh || r.fits(h, other) || r.opinion(h).Several
}

// calledNext judges an agent that answered its sender, which then turned to another.
func (r *reader) calledNext(h *hop, better string) Why {
	own, next := h.options[0], h.options[1]
	task, nextTask := r.steps[h.step].Task, r.steps[next.head.step].Task
	lacksTools := !own.busy && next.busy
	switch similarity := task.similarity(nextTask); {
	case next.head.to == h.to:
	case task == nil || nextTask == nil:
		if lead := r.lead(h, better); lead >= misfitLead || (lacksTools && lead >= fitLead) {
			return Misfit
		}
		if lacksTools {
			return SharedMessage
		}
	case lacksTools && similarity >= rewordedTask:
		return RepeatedCall
	case !own.busy && !next.busy && r.names(h, h.to, better) && r.names(h, better, h.to):
	case similarity >= sameTask && (r.fits(h, better) || r.opinion(h).Shares(h.to)):
		return SharedMessage
	case similarity >= sameTask && similarity < sameMessage && r.mayBeStages(h, better):
		return SharedMessage
	case similarity >= sameTask:
		return RepeatedCall
	}
	return ""
}

// mayBeStages reports whether two agents each only answered, as a writer and its
// critic do, and nothing says that the message was for the second.
func (r *reader) mayBeStages(h *hop, better string) bool {
	own, next := h.options[0], h.options[1]
	return !own.busy && !next.busy && !next.asked && r.lead(h, better) < fitLead && !r.names(h, better, h.to)
}

// movedOn judges an agent that had the last word on a message, when the next one went elsewhere.
func (r *reader) movedOn(h, next *hop, better string) Why {
	own, lead := h.options[0], r.lead(h, better)
	if h.message < 0 || next.message < 0 || len(h.thisRound()) > 1 {
		return ""
	}
	message := r.sketch(h.message)
	repeated := message.similarity(r.sketch(next.message)) >= sameMessage && (!h.followsUp() || message.size() >= minRepeat)
	switch {
	case repeated && (!own.busy || lead > -fitLead):
		return RepeatedMessage
	case own.busy || h.followsUp():
		return ""
	case lead >= misfitLead:
		return Misfit
	case lead <= -fitLead:
		return ""
	}
	return ShortJob
}

func (r *reader) sketch(message int) Sketch {
	if s := r.steps[message]; s.Task == nil {
		return SketchOf(s.Text)
	}
	return r.steps[message].Task
}

// opinion is what triage made of a hop's message, if it has one.
func (r *reader) opinion(h *hop) triage.Opinion {
	if h.message < 0 {
		return triage.Opinion{}
	}
	return r.steps[h.message].Opinion
}

// lead is how much better a hop's message fits another agent than its own, or 0 if triage cannot tell.
func (r *reader) lead(h *hop, other string) float64 { return r.opinion(h).Lead(other, h.to) }

// fits reports whether the message asks for the hop's agent too, by triage's opinion or by its name.
func (r *reader) fits(h *hop, other string) bool {
	lead := r.lead(h, other)
	return lead <= -misfitLead || (lead < misfitLead && r.names(h, h.to, other))
}

// names reports whether a hop's message names one agent as opposed to another.
func (r *reader) names(h *hop, agent, other string) bool {
	return h.message >= 0 && mentions(r.steps[h.message].Text, agent, other)
}

// wasted returns the steps after the hop's own, up to the choice that replaced it.
func (h *hop) wasted() []int {
	hops, steps := []*hop{h}, []int(nil)
	if len(h.options) > 0 {
		hops = slices.Clone(h.options[0].hops)
	}
	if len(h.options) > 1 {
		steps = append(steps, h.options[1].head.step)
	}
	for i := 0; i < len(hops); i++ {
		g := hops[i]
		if g != h && g.wrong != nil && g.wrong.Sure {
			continue
		}
		if g != h && g.kind != User {
			steps = append(steps, g.step)
		}
		steps, hops = append(steps, g.steps...), append(hops, g.children...)
	}
	slices.Sort(steps)
	return steps
}
