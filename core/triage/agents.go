package triage

import (
	"cmp"
	"math"
	"slices"
)

// agentID is a position in Model.agents.
type agentID uint16

// unknownAgent is the id of a specialist that no example has named.
const unknownAgent agentID = math.MaxUint16

const (
	// maxAgents is the number of names that a model knows at one time.
	maxAgents = 4096
	// maxRegulars is the number of agents that are weighed where nobody says who is on offer.
	maxRegulars = 48
)

// agent has no name while its id is free.
type agent struct {
	Name string `json:"name"`
	// Offered counts the examples that had it on offer, and Resolved the
	// confirmed ones that it resolved.
	Offered  int `json:"offered"`
	Resolved int `json:"resolved"`
	// Used is the model's count of examples when it was last on offer.
	Used int `json:"used,omitempty"`
	// From is the triage agent for which it last resolved a request.
	From string `json:"from,omitempty"`
	// words are the features of its name.
	words Features
}

func (m *Model) isNew(id agentID) bool {
	return id == unknownAgent || (m.agents[id].Resolved < newResolved && m.agents[id].Offered < newOffered)
}

// descriptions returns each specialist's, for which its name stands in if it has none.
func (m *Model) descriptions(specialists []Specialist, o offer) []Features {
	all := make([]Features, len(specialists))
	for k, s := range specialists {
		if all[k] = s.Description; len(s.Description.Terms) == 0 && o.ids[k] != unknownAgent {
			all[k] = m.agents[o.ids[k]].words
		}
	}
	return all
}

// regulars returns the agents that pass a test, or those of them that have resolved the most.
func (m *Model) regulars(test func(agentID) bool) []Specialist {
	var ids []agentID
	for i, a := range m.agents {
		if a.Name != "" && test(agentID(i)) {
			ids = append(ids, agentID(i))
		}
	}
	slices.SortStableFunc(ids, func(a, b agentID) int { return m.agents[b].Resolved - m.agents[a].Resolved })
	specialists := make([]Specialist, min(len(ids), maxRegulars))
	for i := range specialists {
		specialists[i].Name = m.agents[ids[i]].Name
	}
	return specialists
}

// Resolvers returns, in order, the names of the agents that have resolved the most requests.
func (m *Model) Resolvers() []string {
	var names []string
	for _, s := range m.regulars(func(id agentID) bool { return m.agents[id].Resolved > 0 }) {
		names = append(names, s.Name)
	}
	slices.Sort(names)
	return names
}

// likelyOffer returns the specialists of an example that names none.
func (m *Model) likelyOffer(e Example) []Specialist {
	others := m.regulars(func(id agentID) bool {
		a := &m.agents[id]
		return a.Resolved > 0 && a.From == e.From && a.Name != e.Resolver
	})
	return append(others, Specialist{Name: e.Resolver})
}

// enroll counts an offer, and reports whether every specialist has an id.
func (m *Model) enroll(specialists []Specialist) bool {
	if len(specialists) > maxAgents/4 || slices.ContainsFunc(specialists, func(s Specialist) bool { return s.Name == "" }) {
		return false
	}
	if len(m.ids)+len(specialists) > maxAgents {
		m.expire()
	}
	for _, s := range specialists {
		id, known := m.ids[s.Name]
		if !known {
			if len(m.ids) == len(m.agents) {
				m.agents = append(m.agents, agent{})
			}
			id = agentID(slices.IndexFunc(m.agents, func(a agent) bool { return a.Name == "" }))
			m.setAgent(id, agent{Name: s.Name})
		}
		m.agents[id].Offered++
		m.agents[id].Used = m.examples
	}
	return true
}

func (m *Model) setAgent(id agentID, a agent) {
	if m.ids == nil {
		m.ids, m.sources = map[string]agentID{}, map[string]*source{}
	}
	a.words = Extract(a.Name)
	if m.agents[id] = a; a.Name != "" {
		m.ids[a.Name] = id
	}
}

// expire frees the ids of half of the agents: first those that resolved only a few
// requests, and among equals those that have not been on offer for longest.
func (m *Model) expire() {
	order := slices.Clone(m.agents)
	order = slices.DeleteFunc(order, func(a agent) bool { return a.Name == "" })
	slices.SortStableFunc(order, func(a, b agent) int {
		return cmp.Or(min(a.Resolved/newResolved, 1)-min(b.Resolved/newResolved, 1), a.Used-b.Used)
	})
	for _, a := range order[:len(order)/2] {
		m.agents[m.ids[a.Name]] = agent{}
		delete(m.ids, a.Name)
	}
	m.forget(func(id agentID) bool { return m.agents[id].Name == "" })
}

// Forget drops what was learned about one agent, which becomes a new specialist.
func (m *Model) Forget(name string) {
	if id, known := m.ids[name]; known {
		m.setAgent(id, agent{Name: name})
		m.forget(func(other agentID) bool { return other == id })
	}
}

func (m *Model) forget(gone func(agentID) bool) {
	m.linear.weights.deleteFunc(func(e entry[weight]) bool { return gone(e.Value.Agent) })
	m.follow.weights.deleteFunc(func(e entry[weight]) bool { return e.Value.Agent != anyAgent && gone(e.Value.Agent) })
	m.index.erase(func(r *request) bool { return gone(r.Resolver) })
	for i := range m.index.requests {
		if r := &m.index.requests[i]; r.Overruled != unknownAgent && gone(r.Overruled) {
			r.Overruled = unknownAgent
		}
	}
}
