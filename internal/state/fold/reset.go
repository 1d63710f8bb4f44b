package fold

import (
	"maps"
	"slices"

	"cadmas/core"
	"cadmas/core/triage"
	"cadmas/internal/state/event"
)

func (s *State) applyReset(r event.Reset) Effect {
	before := s.Cells()
	if r.Agent == "" {
		clear(s.Outages)
		clear(s.Seen)
		s.Rollout = Rollout{Pacer: core.Pacer{PerTask: s.Rollout.Pacer.PerTask}}
		clear(s.Teams)
		s.evidence, s.triage, s.Trends = map[string]*core.Evidence{}, triage.Model{}, newTrends()
		return Effect{Cells: -before}
	}
	delete(s.Outages, r.Agent)
	delete(s.Seen, r.Agent)
	s.triage.Forget(r.Agent)
	s.Trends.forget(r.Agent, s.Evidence(""))
	for _, evidence := range s.evidence {
		evidence.Forget(r.Agent)
	}
	return Effect{Cells: s.Cells() - before}
}

// forget needs the pooled evidence as it was before the agent's reset. The
// sums of advice in shadow mode stay, since they are about the sidecar.
func (t *Trends) forget(agent string, pooled *core.Evidence) {
	for c := range pooled.Cells() {
		if c.Agent == agent {
			t.buckets[Bucket{c.Skill, c.Context}] -= pooled.Observations(c)
			delete(t.histories, c)
		}
	}
	maps.DeleteFunc(t.buckets, func(_ Bucket, outcomes int) bool { return outcomes == 0 })
	t.changes = slices.DeleteFunc(t.changes, func(d CellDetection) bool { return d.Agent == agent })
	for i, line := range t.timelines {
		t.timelines[i] = slices.DeleteFunc(line, func(p Period) bool {
			delete(p.Agents, agent)
			return len(p.Agents) == 0
		})
	}
}
