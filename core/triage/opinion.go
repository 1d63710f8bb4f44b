package triage

import "math"

// Opinion is what a model makes of a text alone. Its JSON is a stored format.
type Opinion struct {
	// Fit has, for each agent that the model knows well, the log odds that the text is
	// its job and not that of the likeliest agent.
	Fit map[string]float32 `json:"fit,omitempty"`
	// Several says that the text may hold more than one request.
	Several bool `json:"several,omitempty"`
}

// Lead returns the log odds that the text is one agent's job and not another's.
// It is 0 unless the model knew both.
func (o Opinion) Lead(agent, other string) float64 {
	a, knowsAgent := o.Fit[agent]
	b, knowsOther := o.Fit[other]
	if !knowsAgent || !knowsOther {
		return 0
	}
	return float64(a - b)
}

// Shares reports whether the text seems to hold two requests, of which one is the agent's.
func (o Opinion) Shares(agent string) bool {
	own, known := o.Fit[agent]
	likelier := 0
	for _, fit := range o.Fit {
		if fit > own {
			likelier++
		}
	}
	return o.Several && known && likelier < 2
}

// minResolved is how many requests an agent must have resolved for the model to have an opinion of it.
const minResolved = 2

// Opinion returns what the model makes of a text, whoever is on offer.
func (m *Model) Opinion(text string) Opinion {
	known := m.regulars(func(id agentID) bool { return m.agents[id].Resolved >= minResolved || !m.isNew(id) })
	r := Request{Features: Extract(text), Specialists: known}
	if len(known) < 2 || len(r.Features.Terms) == 0 {
		return Opinion{}
	}
	s, read, letters := m.busiestSource(), m.read(r), normalize(text)
	p := s.Alone.predict(read.signals)
	best := bestBut(p, -1)
	o := Opinion{Fit: make(map[string]float32, len(known))}
	o.Several = s.severalOdds(read, best, letters, read.credit(letters, read.ids[best], read.ids[bestBut(p, best)])) > 0
	for k, a := range known {
		o.Fit[a.Name] = float32(math.Round(10*log(p[k]/p[best])) / 10)
	}
	return o
}
