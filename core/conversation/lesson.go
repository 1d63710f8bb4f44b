package conversation

import (
	"slices"
	"strings"

	"cadmas/core/triage"
)

// lessons returns what each sender's first choice for a message teaches, once that is settled.
func (r *reader) lessons() []Lesson {
	var lessons []Lesson
	// All senders teach one model, so a later one must not give the message to an
	// agent that an earlier one passed over, as a specialist does that consults another.
	var passedOver map[string]bool
	astray := r.astray()
	for i, h := range r.hops {
		if i == 0 || r.hops[i-1].number != h.number {
			passedOver = map[string]bool{}
		}
		if !h.first || astray[h] || h.message < 0 || strings.TrimSpace(r.steps[h.message].Text) == "" {
			continue
		}
		resolver, confirmed := r.resolver(h)
		if resolver != "" && !passedOver[resolver] && len(h.specialists) != 1 {
			lessons = append(lessons, r.lesson(h, resolver, confirmed))
		}
		for _, name := range h.specialists {
			passedOver[name] = passedOver[name] || name != resolver
		}
	}
	return lessons
}

// astray returns the hops that a message took only because of a wrong turn.
func (r *reader) astray() map[*hop]bool {
	astray := map[*hop]bool{}
	for _, h := range r.hops {
		if h.parent != nil && (astray[h.parent] || h.parent.wrong != nil) {
			astray[h] = true
		}
		if h.wrong != nil && h.chosen() {
			for _, g := range h.options[0].hops[1:] {
				astray[g] = astray[g] || g.number == h.number
			}
		}
	}
	return astray
}

func (r *reader) lesson(h *hop, resolver string, confirmed bool) Lesson {
	label := triage.Label{From: h.from, Specialists: h.specialists, Proposed: h.to, Resolver: resolver}
	if s := r.steps[h.step]; s.Steered {
		label.Proposed = s.Proposed
	}
	label.Confirmed = confirmed || label.Proposed == resolver
	if h.before != nil {
		label.Turn = triage.Turn{Agent: h.before.to, Asked: h.afterQuestion}
	}
	return Lesson{Step: h.step, Message: h.message, Label: label}
}

// resolver returns whose job a hop's message was, or "" if that is in doubt.
// It is confirmed if more than triage's own opinion or the lack of a complaint says so.
func (r *reader) resolver(h *hop) (agent string, confirmed bool) {
	if agent, reviewed := r.review(h); reviewed {
		return agent, true
	}
	if h.afterGap { // it may follow up a message that is missing
		return "", false
	}
	options := h.thisRound()
	var served []option
	for i, o := range options {
		switch w := o.head.wrong; {
		case o.failed || (w != nil && !w.Sure) || (o.served && o.senderBusy):
			return "", false
		case w != nil && (w.Why == Reviewed || i == len(options)-1):
			return w.Better, w.Why != Misfit
		case w == nil && o.served && !consultant(options[i:]):
			served = append(served, o)
		}
	}
	if len(served) == 0 {
		return "", false
	}
	last := served[len(served)-1]
	switch {
	case slices.ContainsFunc(served, func(o option) bool { return o.head.to != last.head.to }):
		return "", false
	case h.wrong != nil:
		return last.head.to, h.wrong.Why != Misfit
	case r.settled(h, last):
		return last.head.to, false
	}
	return "", false
}

// settled reports whether an option has served a hop's message, so that later steps will seldom say otherwise.
func (r *reader) settled(h *hop, o option) bool {
	next := h.options[len(h.thisRound()):]
	switch {
	case h.kind == Call && h.sender.ended < o.ended && len(next) == 0:
		return false
	case o.kept || (len(next) > 0 && next[0].head.to == o.head.to && next[0].served && next[0].head.wrong == nil):
		return true
	case o.busy || h.followsUp():
		return o.replied || slices.ContainsFunc(o.hops, func(g *hop) bool { return g.replied })
	}
	// A mere reply may be a refusal.
	return !o.asked && !slices.ContainsFunc(h.specialists, func(other string) bool { return r.opinion(h).Lead(other, o.head.to) >= misfitLead })
}
