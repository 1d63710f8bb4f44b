package otlp

import (
	"cmp"
	"slices"
)

// turn is one agent's time with a message or a task.
type turn struct {
	trace                           traceID
	id, run                         spanID
	start, end                      int64
	namespace, session, team, agent string
	// input is from its first model call, and output from its last.
	input   history
	output  answer
	actions []*action

	// These say how it ended: with a handoff to another agent, by leaving the next
	// word to the user, or in the middle of its work.
	to             string
	yields, midway bool
	// silent says that it did nothing but yield.
	silent bool
	// torn says that spans of its trace are missing.
	torn  bool
	steps []step
}

// action is a model call or the use of a tool. A tool that holds turns calls an agent.
type action struct {
	*span
	turns        []*turn
	tokens, cost float64
}

// place is what the spans above a span say about it.
type place struct {
	session string
	// run is the outermost workflow or agent.
	run *span
	// turns are those of the trace or, beneath a tool, those of call.
	turns       *[]*turn
	call, model *action
	turn        *turn
	// named is the name that the framework gave turn's agent, and caller that of call's.
	named, caller string
	// missing is the parent that has not come, if any.
	missing spanID
}

// tree is a trace, sorted into turns.
type tree struct {
	children map[spanID][]*span
	turns    []*turn
	// missing holds the absent spans that have agents' work beneath them.
	missing map[spanID]bool
	// unowned says that some model call or tool has no agent above it.
	unowned bool
	rooted  bool
	kinds   [tool + 1]bool
	// session is the first that any span names.
	session string
}

func newTree(spans map[spanID]*span) *tree {
	t := &tree{children: map[spanID][]*span{}, missing: map[spanID]bool{}}
	ordered := make([]*span, 0, len(spans))
	for _, s := range spans {
		ordered = append(ordered, s)
	}
	slices.SortFunc(ordered, func(a, b *span) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end), slices.Compare(a.id[:], b.id[:]))
	})
	for _, s := range ordered {
		t.children[s.parent] = append(t.children[s.parent], s)
		t.kinds[s.kind], t.rooted, t.session = true, t.rooted || s.root, cmp.Or(t.session, s.session)
	}
	for _, s := range ordered {
		if top := (place{turns: &t.turns}); spans[s.parent] == nil {
			if !s.root {
				top.missing = s.parent
			}
			t.walk(s, top)
		}
	}
	return t
}

func (t *tree) walk(s *span, at place) {
	at.session = cmp.Or(at.session, s.session) // an agent that is called may have a session of its own
	if at.run == nil && (s.kind == workflow || s.kind == agent) {
		at.run = s
	}
	if s.kind >= agent && at.missing != (spanID{}) {
		t.missing[at.missing] = true
		t.unowned = t.unowned || at.run == nil
	}
	var begun *turn
	switch s.kind {
	case aside:
		return
	case agent:
		if at.turn == nil || s.agent != at.named { // two instrumentations can report one agent
			begun = at.begin(s)
		}
	case model:
		at.addModel(s)
	case tool:
		at.addTool(s)
	default:
	}
	before := len(*at.turns)
	for _, child := range t.children[s.id] {
		t.walk(child, at)
	}
	if begun != nil && len(begun.actions) == 0 && len(*at.turns) > before { // it only runs other agents
		*at.turns = slices.Delete(*at.turns, before-1, before)
	}
}

// begin starts a turn. An agent that is called, and has no name of its own, goes by its tool's.
func (at *place) begin(s *span) *turn {
	t := &turn{trace: s.trace, id: s.id, start: s.start, end: s.start, namespace: s.namespace, session: at.session, team: s.team}
	if t.agent = cmp.Or(s.agent, "agent"); at.call != nil && slices.Contains([]string{"", "tools", at.caller}, s.agent) {
		t.agent = cmp.Or(at.call.tool, t.agent)
	}
	if at.run != nil {
		t.run = at.run.id
		if at.call == nil && at.run.kind == workflow {
			t.input = at.run.input
		}
	}
	*at.turns = append(*at.turns, t)
	at.turn, at.named, at.model = t, s.agent, nil
	return t
}

// latest returns the turn that a span with no agent's span above it goes on with, or nil.
func (at *place) latest(s *span) *turn {
	if len(*at.turns) == 0 {
		return nil
	}
	t := (*at.turns)[len(*at.turns)-1]
	if at.run == nil || at.run.id != t.run || (s.agent != "" && s.agent != t.agent && s.agent != "tools") {
		return nil
	}
	return t
}

func (at *place) addModel(s *span) {
	if at.model == nil && at.turn == nil && s.agent != "" && s.agent != at.caller {
		if at.turn = at.latest(s); at.turn == nil {
			at.begin(s)
		}
	}
	switch {
	case at.model != nil: // the same call, as a second instrumentation saw it
		at.model.tokens, at.model.cost = max(at.model.tokens, s.tokens), max(at.model.cost, s.cost)
		if at.model.input.last == unseen && s.input.last != unseen {
			at.model.span = s
		}
	case at.turn != nil:
		at.model = at.add(s)
	case at.call != nil: // a tool that asks a model
		at.call.tokens, at.call.cost = at.call.tokens+s.tokens, at.call.cost+s.cost
	}
}

func (at *place) addTool(s *span) {
	if at.turn == nil {
		if at.turn = at.latest(s); at.turn == nil {
			return
		}
		at.named = at.turn.agent
	}
	at.call = at.add(s)
	at.turns, at.caller, at.turn, at.model = &at.call.turns, at.named, nil, nil
}

func (at *place) add(s *span) *action {
	a := &action{span: s, tokens: s.tokens, cost: s.cost}
	at.turn.actions, at.turn.session = append(at.turn.actions, a), cmp.Or(at.turn.session, at.session)
	return a
}

// torn reports whether spans are missing from the middle of the trace.
func (t *tree) torn() bool {
	return len(t.missing) > 1 || t.unowned || (len(t.missing) > 0 && t.rooted)
}

// whole reports whether more spans are unlikely to change the steps. A root can come
// much later or never, so a reply is not kept waiting for that one span.
func (t *tree) whole() bool {
	if len(t.missing) == 0 {
		return t.rooted
	}
	if t.torn() || len(t.turns) == 0 || t.session == "" {
		return false
	}
	last := t.turns[len(t.turns)-1].actions
	return len(last) > 0 && last[len(last)-1].kind == model && !last[len(last)-1].output.callsTool
}
