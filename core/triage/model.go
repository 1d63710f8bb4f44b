package triage

import (
	"math"
	"slices"
)

// Model is what one namespace has learned about whose job a request is. All its
// triage agents share what is known about texts, and each has its own calibration
// and record. It takes less than 20 MB however much it learns.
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
}

// agentID is a position in Model.agents.
type agentID uint16

// unknownAgent is the id of a specialist that no example has named.
const unknownAgent agentID = math.MaxUint16

// maxAgents is the number of names that a model learns about.
const maxAgents = 4096

type agent struct {
	Name string `json:"name"`
	// Offered counts the examples that had it on offer, and Resolved the
	// confirmed ones that it resolved.
	Offered  int `json:"offered"`
	Resolved int `json:"resolved"`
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
	read := reading{offer: o, vector: x, weights: weights, scores: x.scores(weights, o), similar: m.index.similarities(x, postings)}
	overlaps := x.overlaps(r.Specialists)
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

// Learn folds one example in. It ignores one that has no terms, or whose
// resolver was not on offer.
//
// An unconfirmed example counts for less and casts no doubt on others. Where
// confirmed examples have disputed similar requests, it teaches nothing about
// texts, so that the model cannot talk itself back into a mistake.
func (m *Model) Learn(e Example) {
	resolver := e.position(e.Resolver)
	if resolver < 0 || len(e.Features.Terms) == 0 || !m.enroll(e.Specialists) {
		return
	}
	strength := 1.0
	if !e.Confirmed {
		strength = unconfirmedStrength
	}
	s, read := m.sourceToLearn(e.From), m.read(e.Request)
	stratum := s.count(slices.Max(s.Alone.predict(read.signals)), read.familiarity(resolver))
	s.Alone.learn(read.signals, resolver, strength)
	r := request{Resolver: read.ids[resolver], Overruled: unknownAgent, Unconfirmed: !e.Confirmed, Embedding: e.Features.Embedding}
	if proposed := e.position(e.Proposed); proposed >= 0 {
		m.advise(read, proposed)
		s.Advised.learn(read.signals, resolver, strength)
		stratum.grade(proposed == resolver, strength)
		if proposed != resolver {
			r.Overruled = read.ids[proposed]
		}
	}
	if e.Confirmed {
		m.agents[r.Resolver].Resolved++
		m.index.review(read.similar, read.offer, r.Resolver)
	} else if m.index.disputed(read.similar, r.Resolver) {
		return
	}
	m.linear.learn(read.vector, read.offer, read.scores, resolver, strength)
	m.index.add(read.vector, r)
}

// enroll counts an offer, and reports whether every specialist has an id.
func (m *Model) enroll(specialists []Specialist) bool {
	for _, s := range specialists {
		if _, known := m.ids[s.Name]; !known {
			if len(m.agents) == maxAgents {
				return false
			}
			m.addAgent(agent{Name: s.Name})
		}
		m.agents[m.ids[s.Name]].Offered++
	}
	return true
}

func (m *Model) addAgent(a agent) {
	if m.ids == nil {
		m.ids, m.sources = map[string]agentID{}, map[string]*source{}
	}
	m.ids[a.Name] = agentID(len(m.agents))
	m.agents = append(m.agents, a)
}

// Forget drops what was learned about one agent, which becomes a new specialist.
func (m *Model) Forget(name string) {
	id, known := m.ids[name]
	if !known {
		return
	}
	m.agents[id] = agent{Name: name}
	m.linear.weights.deleteFunc(func(w weight) bool { return w.Agent == id })
	m.index.postings.deleteFunc(func(p posting) bool { return m.index.requests[p.Request-m.index.first].Resolver == id })
	for i, r := range m.index.requests {
		if r.Resolver == id {
			m.index.requests[i] = request{Resolver: id, Overruled: unknownAgent}
		}
	}
}
