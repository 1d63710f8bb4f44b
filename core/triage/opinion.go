package triage

import "math"

// Opinion is what a model makes of a text alone. Its JSON is a stored format.
type Opinion struct {
	// Fit has, for each agent that the model knows well, the log odds that the text is
	// its job and not that of the likeliest agent.
	Fit map[string]float32 `json:"fit,omitempty"`
}

// Lead returns the log odds that the text is one agent's job and not at all another's.
// It is 0 unless the model knew both.
func (o Opinion) Lead(agent, other string) float64 {
	a, knowsAgent := o.Fit[agent]
	b, knowsOther := o.Fit[other]
	if !knowsAgent || !knowsOther {
		return 0
	}
	return float64(a - b)
}

// Opinion returns what the model makes of a text, whoever is on offer.
func (m *Model) Opinion(text string) Opinion {
	r := Request{Features: Extract(text)}
	for id, a := range m.agents {
		if !m.isNew(agentID(id)) {
			r.Specialists = append(r.Specialists, Specialist{Name: a.Name})
		}
	}
	if len(r.Specialists) < 2 || len(r.Features.Terms) == 0 {
		return Opinion{}
	}
	p := noSource.Alone.predict(m.read(r).signals)
	o, top := Opinion{Fit: map[string]float32{}}, log(p[bestBut(p, -1)])
	for k, s := range r.Specialists {
		o.Fit[s.Name] = float32(math.Round(10*(log(p[k])-top)) / 10)
	}
	return o
}
