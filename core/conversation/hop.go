package conversation

// round is one message of the user's, and all that the agents did about it.
type round struct {
	// number rises by one with each message, and by two where steps may be missing.
	number int
	// message is the position of the user's step, or -1.
	message int
	// afterGap says that what led up to it is unknown, and afterQuestion that it answers a question.
	afterGap, afterQuestion bool
}

// hop is one agent's time with one message or task.
type hop struct {
	round
	// kind is Handoff or Call, and User if nobody handed on.
	kind Type
	// step began it. It is -1 if the agent's first step is a handoff or call, which begins another hop.
	step     int
	from, to string
	// specialists are those whom from could have chosen, if that is known.
	specialists []string
	// back says that it returns the conversation to an agent that had handed it out,
	// and toHub that this is the scope's hub.
	back, toHub bool

	// sender is the hop under which from had the request. above is the same with loops erased.
	sender, above *hop
	// parent is the call that it is part of or, for a call, the sender.
	parent   *hop
	children []*hop
	// line holds it at index, among its scope's handoffs or its sender's calls.
	line  *[]*hop
	index int

	// steps are the agent's own tools, replies and errors.
	steps []int
	// busy says that the agent used a tool, or one that it called did.
	busy                           bool
	replied, asked, passed, failed bool
	// delegated says that the agent chose another.
	delegated bool
	// ended is the position of the latest reply or handoff, or 0.
	ended int

	choice
	wrong *WrongTurn
	job   int
}

// chosen reports whether the sender picked the agent for the request.
func (h *hop) chosen() bool { return h.kind != User && !h.back }

// scope is the conversation with the user, or what happens inside one call.
type scope struct {
	call *hop
	// path has the handoffs, and the hops that nobody handed on.
	path  []*hop
	calls map[string]*[]*hop
	// latest has each agent's latest hop.
	latest map[string]*hop
	// hub is the agent at which it began, until that serves a request itself.
	hub string
	// outer is where the called agent was at work before the call, if anywhere.
	outer *scope
}

func newScope() *scope { return &scope{calls: map[string]*[]*hop{}, latest: map[string]*hop{}} }

// walker turns steps into hops.
type walker struct {
	*reader
	round       round
	top, active *scope
	byCall      map[string]*scope
	// byAgent places the steps of this round that name no parent.
	byAgent     map[string]*scope
	specialists map[string][]string
}

func (r *reader) walk() {
	r.chosen = map[[2]string]bool{}
	w := walker{reader: r, top: newScope(), byCall: map[string]*scope{}, specialists: map[string][]string{}}
	w.begin(round{message: -1})
	onTeam := team(r.steps)
	for i, s := range r.steps {
		if s.Gap {
			w.begin(round{number: w.round.number + 2, message: -1, afterGap: true})
		}
		if s.Type == User {
			w.begin(round{number: w.round.number + 1, message: i, afterGap: s.Gap, afterQuestion: r.asked})
		} else if onTeam == nil || onTeam[s.Agent] || s.Parent != "" {
			w.take(i, s)
		}
	}
}

// team returns the agents that have a part in a conversation with handoffs, and
// nil for one with none. Any other that speaks only looks on, as a guardrail does.
func team(steps []Step) map[string]bool {
	agents, handoffs := map[string]bool{}, false
	for _, s := range steps {
		handoffs = handoffs || s.Type == Handoff
		if s.Type != Reply && s.Type != Failure {
			agents[s.Agent], agents[s.To] = true, true
		}
		for _, name := range s.Specialists {
			agents[name] = true
		}
	}
	if !handoffs {
		return nil
	}
	return agents
}

func (w *walker) begin(next round) {
	w.round, w.active, w.byAgent = next, w.top, map[string]*scope{}
}

func (w *walker) take(i int, s Step) {
	in := w.scopeOf(s)
	h := w.holder(in, i, s)
	w.active = in
	if len(s.Specialists) > 0 {
		w.specialists[s.Agent] = s.Specialists
	}
	switch s.Type {
	case Handoff:
		w.handOff(in, h, i)
	case Call:
		w.call(in, h, i)
	case Tool:
		h.steps, h.failed, w.usesTools = append(h.steps, i), false, true
		for ; h != nil && !h.busy; h = h.parent {
			h.busy = true
		}
	case Reply, Failure:
		h.steps = append(h.steps, i)
		w.end(in, h, i)
	case User:
	}
}

func (w *walker) scopeOf(s Step) *scope {
	if in := w.byCall[s.Parent]; in != nil && s.Parent != "" {
		return in
	}
	if in := w.byAgent[s.Agent]; in != nil {
		return in
	}
	return w.active
}

// holder returns the hop under which an agent takes a step, and makes one if nobody handed it anything.
func (w *walker) holder(in *scope, i int, s Step) *hop {
	h := in.latest[s.Agent]
	if h != nil && (in.call != nil || h.number == w.round.number) && (h.step >= 0 || s.Type == Handoff || s.Type == Call) {
		return h
	}
	h = &hop{kind: User, step: i, to: s.Agent, parent: in.call}
	if first := len(w.hops) == 0 || w.hops[len(w.hops)-1].number != w.round.number; first && w.round.message >= 0 {
		h.step = w.round.message
	} else if s.Type == Handoff || s.Type == Call {
		h.step = -1
	}
	if len(in.path) == 0 && in.call == nil {
		in.hub = s.Agent
	}
	w.add(h, in, &in.path)
	return h
}

func (w *walker) add(h *hop, in *scope, line *[]*hop) {
	h.round, h.line, h.index = w.round, line, len(*line)
	*line, w.hops = append(*line, h), append(w.hops, h)
	in.latest[h.to], w.byAgent[h.to] = h, in
	if h.parent != nil {
		h.parent.children = append(h.parent.children, h)
	}
}

func (w *walker) hopOf(sender *hop, i int) *hop {
	s := w.steps[i]
	w.chosen[[2]string{s.Agent, s.To}] = true
	return &hop{kind: s.Type, step: i, from: s.Agent, to: s.To, specialists: w.specialists[s.Agent], sender: sender, above: sender}
}

func (w *walker) handOff(in *scope, sender *hop, i int) {
	h := w.hopOf(sender, i)
	h.parent = in.call
	if h.to == in.hub {
		h.back, h.toHub, h.above = true, true, nil
	}
	for above, n := sender, 0; above != nil && above.parent == h.parent && n < maxHops; above, n = above.above, n+1 {
		if above.to == h.to {
			h.back, h.above = true, above.above
			break
		}
	}
	sender.passed, sender.failed, sender.ended = true, false, i
	sender.delegated = sender.delegated || !h.back
	w.add(h, in, &in.path)
}

func (w *walker) call(in *scope, sender *hop, i int) {
	h, inner := w.hopOf(sender, i), newScope()
	h.parent, sender.delegated = sender, true
	inner.call, inner.hub, inner.outer = h, h.to, w.byAgent[h.to]
	if in.calls[h.from] == nil {
		in.calls[h.from] = new([]*hop)
	}
	w.add(h, inner, in.calls[h.from])
	w.byCall[w.steps[i].ID], w.active = inner, inner
}

// end notes a reply or a failure, which inside a call is also the call's.
func (w *walker) end(in *scope, h *hop, i int) {
	s := w.steps[i]
	for _, h := range [...]*hop{h, in.call} {
		if h != nil {
			h.failed, h.ended = s.Type == Failure, i
			h.replied, h.asked = h.replied || !h.failed, s.Question
		}
	}
	w.asked = s.Question
	if h.busy && h.to == in.hub && !h.delegated {
		in.hub = ""
	}
	if h == in.call {
		w.byAgent[h.to], w.active = in.outer, w.byAgent[h.from]
		if w.active == nil {
			w.active = w.top
		}
	}
}
