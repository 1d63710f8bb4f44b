package conversation

import "slices"

// maxHops is how far a request is followed from one hop. It keeps a reading linear.
const maxHops = 32

// choice sets a chosen hop beside what came before and after it.
type choice struct {
	// options are what came of the hop, and then of each later hop in this round
	// and the next whose agent the sender could have chosen in its place.
	options []option
	// first says that it is the sender's first choice in its round, and before is
	// then the option that last served for the sender in an earlier one, if any.
	first  bool
	before *hop
}

// option is a hop and all that came of it: the hops up to the next option.
type option struct {
	head *hop
	hops []*hop
	// These leave out what the sender did when it had the conversation back.
	busy, replied, asked, failed bool
	// passed says that the message left by a handoff, and kept that the next message stayed.
	passed, kept bool
	// senderBusy says that the sender took the message back and used a tool.
	// senderServed says that it then had the last word, and is more than a hub.
	senderBusy, senderServed bool
	ended                    int
	// resolver is the last to use a tool or else to reply.
	resolver string
	// served says that it did more than hand the message on.
	served bool
}

// compare fills in each chosen hop's choice, and returns the option that last served for each sender.
func (r *reader) compare() map[string]*hop {
	latest, rounds := map[string]*hop{}, map[string]int{}
	for i, h := range r.hops {
		if h.afterGap && i > 0 && r.hops[i-1].number != h.number {
			latest = map[string]*hop{}
		}
		if !h.chosen() {
			continue
		}
		h.options = r.optionsOf(h)
		if round, seen := rounds[h.from]; seen && round == h.number {
			continue
		}
		h.first, h.before, rounds[h.from] = true, latest[h.from], h.number
		if h.options[0].passed {
			delete(latest, h.from)
		}
		for _, o := range h.thisRound() {
			if o.served {
				latest[h.from] = o.head
			}
		}
	}
	return latest
}

func (r *reader) optionsOf(h *hop) []option {
	line := (*h.line)[h.index:]
	line = line[:min(len(line), maxHops)]
	if end := slices.IndexFunc(line, func(g *hop) bool { return g.number > h.number+1 }); end >= 0 {
		line = line[:end]
	}
	var options []option
	for start, end := 0, 1; start < len(line); end++ {
		if end < len(line) && !r.couldChoose(h, line[end]) && !returns(options, line[end]) {
			continue
		}
		o := sum(line[start:end], h.from)
		handedOn := o.passed && end < len(line) && line[end].number == o.head.number
		o.served = o.busy || (o.replied && !handedOn)
		options, start = append(options, o), end
	}
	return options
}

// returns reports whether a hop hands the message back to the agent of an earlier option.
func returns(options []option, h *hop) bool {
	return h.back && slices.ContainsFunc(options, func(o option) bool { return o.head.to == h.to && o.head.number == h.number })
}

// couldChoose reports whether the sender of h could have chosen the agent of a later hop.
func (r *reader) couldChoose(h, later *hop) bool {
	if h.specialists == nil {
		return later.chosen() && r.chosen[[2]string{h.from, later.to}]
	}
	return later.chosen() && (later.from == h.from || slices.Contains(h.specialists, later.to))
}

func sum(hops []*hop, sender string) option {
	o := option{head: hops[0], hops: hops}
	for _, h := range hops {
		switch {
		case h.to == sender && h != o.head:
			if h.number == o.head.number {
				o.senderBusy = o.senderBusy || h.busy
				o.senderServed = h.replied && !h.passed && (h.busy || !h.toHub)
			}
		case h.number != o.head.number:
			o.kept = o.kept || (h.kind == User && h.to == o.resolver && (h.busy || (h.replied && !h.passed)))
		case h.back && h.sender.to == sender: // the request has left the sender's team
			return o
		default:
			if h.busy || (h.replied && !o.busy && !h.back) {
				o.resolver = h.to
			}
			if h.replied {
				o.replied, o.asked = true, h.asked
			}
			o.busy, o.failed, o.passed, o.ended = o.busy || h.busy, h.failed, h.passed && h.kind != Call, h.ended
		}
	}
	return o
}

// consultant reports whether the first option's agent only helped the one that handed
// it the message, which got that back and served it.
func consultant(options []option) bool {
	h := options[0].head
	return slices.ContainsFunc(options[1:], func(o option) bool { return o.served && o.head.to == h.from && o.head.number == h.number })
}

// thisRound returns the options that had the hop's own message.
func (h *hop) thisRound() []option {
	if end := slices.IndexFunc(h.options, func(o option) bool { return o.head.number != h.number }); end >= 0 {
		return h.options[:end]
	}
	return h.options
}

// followsUp reports whether a hop gives a message to the agent that served the one before.
func (h *hop) followsUp() bool { return h.before != nil && h.before.to == h.to }
