package conversation

import (
	"slices"
	"strings"

	"cadmas/core/triage"
)

// lessons returns what each sender's first choice for a message teaches, once that is settled.
func (r *reader) lessons() []Lesson {
	var lessons []Lesson
	for _, h := range r.hops {
		if !h.first || len(h.specialists) == 1 || h.message < 0 || strings.TrimSpace(r.steps[h.message].Text) == "" {
			continue
		}
		resolver, confirmed := r.resolver(h)
		if resolver == "" {
			continue
		}
		label := triage.Label{From: h.from, Specialists: h.specialists, Proposed: h.to, Resolver: resolver}
		if s := r.steps[h.step]; s.Steered {
			label.Proposed = s.Proposed
		}
		label.Confirmed = confirmed || label.Proposed == resolver
		if h.before != nil {
			label.Turn = triage.Turn{Agent: h.before.to, Asked: h.afterQuestion}
		}
		lessons = append(lessons, Lesson{Step: h.step, Message: h.message, Label: label})
	}
	return lessons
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
	var served []option
	for _, o := range h.thisRound() {
		w := o.head.wrong
		switch {
		case w != nil && !w.Sure:
			return "", false
		case w != nil && (w.Why == Reviewed || o.head == h.thisRound()[len(h.thisRound())-1].head):
			return w.Better, w.Why != Misfit
		case w == nil && o.served:
			served = append(served, o)
		}
	}
	if len(served) == 0 || slices.ContainsFunc(served, func(o option) bool { return o.head.to != served[0].head.to }) {
		return "", false
	}
	last := served[len(served)-1]
	if h.wrong != nil {
		return last.head.to, h.wrong.Why != Misfit
	}
	if !r.settled(h, last) {
		return "", false
	}
	return last.head.to, false
}

// settled reports whether an option has served a hop's message, so that later steps will seldom say otherwise.
func (r *reader) settled(h *hop, o option) bool {
	next := h.options[len(h.thisRound()):]
	switch {
	case o.failed || (h.kind == Call && h.sender.ended < o.ended && len(next) == 0):
		return false
	case o.kept || (len(next) > 0 && next[0].head.to == o.head.to && next[0].served && next[0].head.wrong == nil):
		return true
	case o.busy || h.followsUp():
		return o.replied || slices.ContainsFunc(o.hops, func(g *hop) bool { return g.replied })
	}
	// A mere reply may be a refusal.
	opinion := r.steps[h.message].Opinion
	return !o.asked && !slices.ContainsFunc(h.specialists, func(other string) bool { return opinion.Lead(other, o.head.to) >= misfitLead })
}
