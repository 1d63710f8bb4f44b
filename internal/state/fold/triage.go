package fold

import (
	"maps"
	"slices"

	"cadmas/core/triage"
	"cadmas/internal/state/event"
)

// Triage returns what is known about whose job a request is. Only read it.
func (s *State) Triage() *triage.Model { return &s.triage }

// Specialists returns agents as the triage model takes them, once each.
func (s *State) Specialists(names []string) []triage.Specialist {
	specialists := make([]triage.Specialist, 0, len(names))
	for i, name := range names {
		if !slices.Contains(names[:i], name) {
			specialists = append(specialists, triage.Specialist{Name: name, Description: s.descriptions[name]})
		}
	}
	return specialists
}

// Resolvers returns, in order, the agents that have resolved a request.
func (s *State) Resolvers() []string { return slices.Sorted(maps.Keys(s.Trends.triage.Resolved)) }

func (s *State) applyLabel(o *event.Outcome) {
	if !s.CanTrack(o.Agent) {
		return
	}
	s.Seen[o.Agent] = true
	s.Trends.triage.add(o.Agent, o.Label)
	if !o.Label.Unlearned {
		request := triage.Request{Features: o.Label.Features, From: o.Observer, Specialists: s.Specialists(o.Label.Specialists), Proposed: o.Label.Proposed}
		s.triage.Learn(triage.Example{Request: request, Resolver: o.Agent, Confirmed: o.Label.Confirmed})
	}
}

// triageWindow is how many requests make a period. The recent ones are the last
// whole period and the one under way.
const triageWindow = 250

// TriageCounts counts resolved requests that had a decision.
type TriageCounts struct {
	Requests int `json:"requests"`
	// Of those for which the framework's triage was called, it got TriageWrong
	// wrong, and the sidecar's answer was or would have been wrong for SidecarWrong.
	Called       int `json:"called"`
	TriageWrong  int `json:"triage_wrong"`
	SidecarWrong int `json:"sidecar_wrong"`
	// Saved needed no call, and Savable had one that was not needed.
	Saved      int `json:"saved"`
	SavedWrong int `json:"saved_wrong"`
	Savable    int `json:"savable"`
}

func (c *TriageCounts) add(resolver string, l *event.Label) {
	count := func(n *int, holds bool) {
		if holds {
			*n++
		}
	}
	called := l.Proposed != ""
	c.Requests++
	count(&c.Called, called)
	count(&c.TriageWrong, called && l.Proposed != resolver)
	count(&c.SidecarWrong, called && l.Answer != resolver)
	count(&c.Saved, !called && l.WithoutCall != "")
	count(&c.SavedWrong, !called && l.WithoutCall != "" && l.WithoutCall != resolver)
	count(&c.Savable, called && l.WithoutCall != "")
}

func (c TriageCounts) plus(d TriageCounts) TriageCounts {
	return TriageCounts{
		c.Requests + d.Requests, c.Called + d.Called, c.TriageWrong + d.TriageWrong, c.SidecarWrong + d.SidecarWrong,
		c.Saved + d.Saved, c.SavedWrong + d.SavedWrong, c.Savable + d.Savable,
	}
}

type triageTrend struct {
	Total    TriageCounts   `json:"total"`
	Last     TriageCounts   `json:"last"`
	Current  TriageCounts   `json:"current"`
	Resolved map[string]int `json:"resolved"`
}

func (t *triageTrend) add(resolver string, l *event.Label) {
	if t.Resolved == nil {
		t.Resolved = map[string]int{}
	}
	t.Resolved[resolver]++
	if l.Answer == "" {
		return // it was taught from a log, so the sidecar had no say
	}
	if t.Current.Requests == triageWindow {
		t.Last, t.Current = t.Current, TriageCounts{}
	}
	t.Total.add(resolver, l)
	t.Current.add(resolver, l)
}

// TriageCounts returns those of all requests, and of the last 250 to 500.
func (t *Trends) TriageCounts() (total, recent TriageCounts) {
	return t.triage.Total, t.triage.Last.plus(t.triage.Current)
}
