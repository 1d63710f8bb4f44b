package otlp

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
)

// step has its time as a number until its place in the session is known.
type step struct {
	at int64
	contract.ConversationStep
}

// write gives each turn its steps, and returns those that are not the user's own.
// parent is the id of the call that they serve, if any.
func write(turns []*turn, parent string) []*turn {
	slices.SortStableFunc(turns, func(a, b *turn) int { return cmp.Compare(a.start, b.start) })
	for _, t := range turns {
		t.sumUp()
	}
	var agents []*turn
	for i, t := range turns {
		var next *turn
		if i+1 < len(turns) {
			next = turns[i+1]
		}
		if !isUser(t.agent) {
			t.write(next, parent)
			agents = append(agents, t)
		}
	}
	return agents
}

func (t *turn) sumUp() {
	slices.SortStableFunc(t.actions, func(a, b *action) int { return cmp.Compare(a.start, b.start) })
	for _, a := range t.actions {
		if t.end = max(t.end, a.end); a.kind != model {
			continue
		}
		if t.input.last == unseen && !t.output.seen {
			t.input = a.input
		}
		asks, spoke := t.output.asks, t.output.spoke
		if t.output = a.output; !a.output.spoke {
			t.output.asks, t.output.spoke = asks, spoke
		}
	}
}

// handoffTool matches the names that frameworks give their tools for handoffs.
var handoffTool = regexp.MustCompile(`^(?:transfer|transfer_back|handoff|hand_off)_to_(.+)$`)

// handoffs returns the tools that only pass the conversation on, and whom the first of them names.
func (t *turn) handoffs() (tools []*action, named string) {
	last := true
	for _, a := range slices.Backward(t.actions) {
		last = last && a.kind != model
		// One whose result went back to the model was the business's own, such as transfer_to_savings.
		if match := handoffTool.FindStringSubmatch(a.tool); match != nil && a.turns == nil && (last || match[1] == "agent") {
			tools, named = slices.Insert(tools, 0, a), match[1]
		}
	}
	return tools, named
}

// exit sets how the turn ended, and returns the action that ended it and the tools that were no work.
func (t *turn) exit(next *turn) (exit *action, passing []*action) {
	passing, named := t.handoffs()
	t.yields = isUser(named) || (next != nil && isUser(next.agent))
	t.silent = t.yields && !t.output.spoke && len(t.actions) <= len(passing)+1
	if t.yields || len(t.actions) == 0 {
		return nil, passing
	}
	if exit = t.actions[len(t.actions)-1]; named != "" {
		exit = passing[0]
	}
	follows := next != nil && next.agent != t.agent && next.start >= exit.start && (next.run == t.run || next.input.message == t.input.message)
	// Without content, a call of a tool that has no span is the only sign of Agent Framework's handoffs.
	cutShort := exit.kind == tool || (t.output.callsTool && !t.output.seen)
	switch {
	case follows && (named != "" || t.names(next.agent) || (cutShort && next.run == t.run)):
		if t.to, t.end = next.agent, min(t.end, next.start); exit.turns == nil && strings.Contains(slug(exit.tool), slug(t.to)) {
			passing = append(passing, exit)
		}
	case named != "" && named != "agent":
		t.to = named
	default:
		t.midway = t.output.callsTool || exit.kind == tool
	}
	return exit, passing
}

// names reports whether the turn's last output names an agent, as a router's does.
func (t *turn) names(agent string) bool {
	return t.output.choice != "" && slug(agent) != "" && strings.Contains(slug(t.output.choice), slug(agent))
}

// slug makes "Sales Desk" and "sales_desk" equal.
func slug(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// writer gives each step what was spent since the one before it.
type writer struct {
	*turn
	parent       string
	model        *span
	tokens, cost float64
	since        int64
}

func (t *turn) write(next *turn, parent string) {
	exit, passing := t.exit(next)
	w := writer{turn: t, parent: parent, model: &span{}, since: t.start}
	for _, a := range t.actions {
		w.tokens, w.cost = w.tokens+a.tokens, w.cost+a.cost
		switch {
		case a.kind == model:
			w.model = a.span
		case a.turns != nil:
			w.call(a)
		case !slices.Contains(passing, a):
			w.add(a.start, a.end, a.id, contract.ConversationStep{Type: conversation.Tool, Name: a.tool})
		}
	}
	switch {
	case t.to != "":
		w.add(t.end, t.end, exit.id, w.choice(conversation.Handoff, t.to, exit.tool))
	case w.model.failed:
		w.add(t.end, t.end, w.model.id, contract.ConversationStep{Type: conversation.Failure, Error: string(contract.Unavailable)})
	default:
		w.add(t.end, t.end, t.id, contract.ConversationStep{Type: conversation.Reply, Question: t.output.asks})
	}
	slices.SortStableFunc(t.steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	t.actions = nil
}

// call writes a call, and then the steps of the agents that the tool ran.
func (w *writer) call(a *action) {
	first := slices.MinFunc(a.turns, func(a, b *turn) int { return cmp.Compare(a.start, b.start) })
	inner := write(a.turns, w.stepID(a.id, conversation.Call))
	call := w.choice(conversation.Call, first.agent, a.tool)
	call.Text = cmp.Or(taskOf(a.arguments, first.agent), first.input.text)
	w.add(a.start, a.start, a.id, call)
	for _, t := range inner {
		w.steps = append(w.steps, t.steps...)
	}
	w.since = max(w.since, a.end)
}

// taskOf returns the texts among a tool's arguments.
func taskOf(arguments, agent string) string {
	var texts []string
	r := newJSONReader(bytes.NewBufferString(arguments))
	for range r.members {
		if r.PeekKind() == '"' {
			texts = append(texts, string(r.text()))
		}
	}
	if r.err != nil {
		return arguments
	}
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == agent }), "\n")
}

// choice describes a handoff or a call. If its tool is named after its agent, as
// ask_sales is, the other tools of that form stand for the other specialists.
func (w *writer) choice(how conversation.Type, to, tool string) contract.ConversationStep {
	s := contract.ConversationStep{Type: how, To: to, Specialists: w.model.offer.agents}
	if w.model.version != 0 {
		s.Version = fmt.Sprintf("%08x", w.model.version)
	}
	if before, after, named := strings.Cut(tool, to); named && tool != to && s.Specialists == nil {
		for _, other := range w.model.offer.tools {
			rest, begins := strings.CutPrefix(other, before)
			if agent, ends := strings.CutSuffix(rest, after); begins && ends && agent != "" && !isUser(agent) {
				s.Specialists = append(s.Specialists, agent)
			}
		}
	}
	if !slices.Contains(s.Specialists, to) {
		s.Specialists = nil
	}
	return s
}

func (w *writer) add(at, until int64, under spanID, s contract.ConversationStep) {
	s.Parent, s.Tokens, s.Cost = w.parent, positive(w.tokens), positive(w.cost)
	s.LatencyMS = positive(float64(until-w.since) / 1e6)
	w.steps = append(w.steps, w.step(at, under, s))
	w.tokens, w.cost, w.since = 0, 0, max(w.since, until)
}

// step completes one of the turn's steps. Its id comes from its span, so a span that is sent twice counts once.
func (t *turn) step(at int64, under spanID, s contract.ConversationStep) step {
	s.ID, s.Agent, s.TraceID, s.SpanID = t.stepID(under, s.Type), t.agent, t.trace.String(), under.String()
	return step{at, s}
}

func (t *turn) stepID(under spanID, of conversation.Type) string {
	return fmt.Sprintf("%x%x-%s", t.trace[12:], under[:], of)
}

func positive(n float64) *float64 {
	if n <= 0 {
		return nil
	}
	return &n
}
