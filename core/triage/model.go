package triage

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
)

// Model is what one namespace has learned about whose job a request is. All its
// triage agents share what is known about texts, and each has its own calibration
// and record. It takes memory as it learns, up to 25 MB.
//
// The zero value has learned nothing. Decide and Encode only read, and may run
// concurrently; the other methods need the model to themselves.
type Model struct {
	agents   []agent
	ids      map[string]agentID
	sources  map[string]*source
	examples int
	linear   linear
	index    index
	follow   follow
}

// Specialist is an agent that a triage can choose.
type Specialist struct {
	Name string
	// Description may be empty. Keep it between requests, since extracting twenty
	// takes longer than a decision.
	Description Features
}

// Describe returns a specialist whose name counts as part of its description.
func Describe(name, description string) Specialist {
	return Specialist{name, Extract(name + " " + description)}
}

// Request is a text that a triage agent must pass to one of its specialists.
type Request struct {
	Features Features
	// From names the triage agent, and may be empty.
	From string
	// Specialists have distinct names.
	Specialists []Specialist
	// Proposed is the choice of the framework's own triage, if it was asked.
	Proposed string
	// Turn is where the conversation stands, and is empty at its start.
	Turn Turn
}

// position returns -1 for an agent that is not on offer.
func (r Request) position(name string) int {
	return slices.IndexFunc(r.Specialists, func(s Specialist) bool { return s.Name == name })
}

// Example is a request whose resolver is known.
type Example struct {
	Request
	Resolver string
	// Confirmed is false if the model itself chose the resolver, without the
	// triage or against it, and nothing but silence says that it was right.
	Confirmed bool
	// Session is from [SessionOf], or 0.
	Session uint64
}

// SessionOf returns what stands for a session's name in a model.
func SessionOf(name string) uint64 {
	if name == "" {
		return 0
	}
	sum := sha256.Sum256([]byte(name))
	return binary.BigEndian.Uint64(sum[:])
}

// offer maps between the specialists of a request and the model's agents.
type offer struct {
	ids []agentID
	// position holds each agent's place among the specialists, or -1.
	position []int
}

func (m *Model) offerOf(specialists []Specialist) offer {
	o := offer{make([]agentID, len(specialists)), slices.Repeat([]int{-1}, len(m.agents))}
	for at, s := range specialists {
		o.ids[at] = unknownAgent
		if id, known := m.ids[s.Name]; known {
			o.ids[at], o.position[id] = id, at
		}
	}
	return o
}

// reading is what a model makes of a request's text.
type reading struct {
	offer
	terms  []term
	vector vector
	// weights holds those of each term, until the model next learns.
	weights [][]entry[weight]
	scores  []float64
	similar []float32
	nearest []nearest
	signals []signals
}

func (m *Model) read(r Request) reading {
	o, terms := m.offerOf(r.Specialists), r.Features.terms()
	postings, weights := m.index.postings.getAll(terms), m.linear.weights.getAll(terms)
	x := m.index.vectorOf(terms, postings)
	read := reading{offer: o, terms: terms, vector: x, weights: weights, scores: x.scores(weights, o), similar: m.index.similarities(x, postings)}
	overlaps := x.overlaps(m.descriptions(r.Specialists, o))
	read.nearest = m.index.nearest(read.similar, o, nil)
	embedded := m.index.nearest(m.index.agreements(r.Features.Embedding), o, nil)
	read.signals = make([]signals, len(o.ids))
	for k, s := range r.Specialists {
		read.signals[k] = signals{
			linearSignal:              read.scores[k],
			nearestSignal:             float64(read.nearest[k][0]),
			nextNearestSignal:         float64(read.nearest[k][1]+read.nearest[k][2]) / 2,
			descriptionSignal:         overlaps[k],
			embeddedNearestSignal:     float64(embedded[k][0]),
			embeddedNextNearestSignal: float64(embedded[k][1]+embedded[k][2]) / 2,
			embeddedDescriptionSignal: agreement(r.Features.Embedding, s.Description.Embedding),
		}
	}
	return read
}

// familiarity is how much a text resembles what a specialist has resolved. It
// takes the third most similar request, so that one or two cannot vouch for it.
func (r reading) familiarity(specialist int) float64 { return float64(r.nearest[specialist][2]) }

// advise adds the signals that rest on a proposal.
func (m *Model) advise(read reading, proposed int) {
	corrected := m.index.nearest(read.similar, read.offer, func(r *request) bool { return r.Overruled == read.ids[proposed] })
	for k, top := range corrected {
		read.signals[k][correctionSignal] = float64(top[0]+top[1]+top[2]) / 3
	}
	read.signals[proposed][proposedSignal] = 1
}

// unconfirmedStrength is what an unconfirmed example counts for beside a confirmed one.
const unconfirmedStrength = 0.85

// Learn folds one example in. It ignores one that has no terms, or whose resolver
// was not on offer. Without specialists, those that have resolved requests for the
// same triage agent count as on offer.
//
// A message that stayed with the last agent teaches only that, since its words may
// say nothing of whose job it is.
func (m *Model) Learn(e Example) {
	if len(e.Specialists) == 0 {
		e.Specialists = m.likelyOffer(e)
	}
	resolver := e.position(e.Resolver)
	if resolver < 0 || len(e.Features.Terms) == 0 || !m.enroll(e.Specialists) {
		return
	}
	strength := 1.0
	if !e.Confirmed {
		strength = unconfirmedStrength
	}
	s, read := m.sourceToLearn(e.From), m.read(e.Request)
	m.agents[read.ids[resolver]].From = e.From
	if m.learnTurn(s, read, e, strength); e.Turn.Agent != e.Resolver {
		m.learnRequest(s, read, e, strength)
	}
}

// learnRequest learns whose job a new request is.
//
// An unconfirmed example casts no doubt on others. Where confirmed examples have
// disputed similar requests, it teaches nothing about texts, so that the model cannot
// talk itself back into a mistake. A text that is repeated often is neither kept again
// nor counted in the triage's record, so that one bot cannot crowd out all else.
func (m *Model) learnRequest(s *source, read reading, e Example, strength float64) {
	resolver, proposed := e.position(e.Resolver), e.position(e.Proposed)
	r := request{Resolver: read.ids[resolver], Overruled: unknownAgent, Unconfirmed: !e.Confirmed, Embedding: e.Features.Embedding, Session: e.Session}
	if proposed >= 0 && proposed != resolver {
		r.Overruled = read.ids[proposed]
	}
	repeated := m.index.repeated(read.similar, r.Resolver)
	if !repeated {
		stratum := s.count(slices.Max(s.Alone.predict(read.signals)), read.familiarity(resolver))
		s.Lengths.add(len(read.terms))
		s.Alone.learn(&resolverPrior, read.signals, resolver, strength)
		if proposed >= 0 {
			m.advise(read, proposed)
			s.Advised.learn(&resolverPrior, read.signals, resolver, strength)
			stratum.grade(proposed == resolver, strength)
		}
	}
	if e.Confirmed {
		m.agents[r.Resolver].Resolved++
		m.index.review(read.similar, read.offer, r.Resolver)
	} else if m.index.disputed(read.similar, r.Resolver) {
		return
	}
	m.linear.learn(read.vector, read.offer, read.scores, resolver, strength)
	if !repeated {
		m.index.add(read.vector, r)
	}
}

// ForgetSession drops the requests that the model keeps of a session, which is from
// [SessionOf], with the weights of the terms that no other request has. It reports
// whether there were any. Follow-ups are not kept, so what they added to the weights stays.
func (m *Model) ForgetSession(session uint64) bool {
	terms, found := m.index.erase(func(r *request) bool { return r.Session == session && session != 0 })
	if !found {
		return false
	}
	orphaned := func(e entry[weight]) bool { return terms[e.Term] && len(m.index.postings.get(e.Term)) == 0 }
	m.linear.weights.deleteFunc(orphaned)
	m.follow.weights.deleteFunc(orphaned)
	return true
}
