package fold

import "cadmas/internal/state/event"

// keptRevisions bounds the earlier revisions that are kept for an agent.
const keptRevisions = 16

type retiredRevision struct {
	Revision string `json:"revision"`
	// Until is in Unix nanoseconds.
	Until int64 `json:"until"`
}

// retire notes the end of the revision that a new registry entry replaces. An
// agent that is new had none, so a log of its past counts for its first.
func (s *State) retire(at int64, next event.Agent) {
	if old := s.agents[next.Name]; old.Revision != next.Revision && s.Knows(next.Name) {
		s.Retired[next.Name] = keepLast(append(s.Retired[next.Name], retiredRevision{old.Revision, at}), keptRevisions)
	}
}

// RevisionAt returns the revision that an agent had at a time in Unix nanoseconds.
func (s *State) RevisionAt(agent string, at int64) string {
	for _, r := range s.Retired[agent] {
		if at < r.Until {
			return r.Revision
		}
	}
	return s.agents[agent].Revision
}

// reprice lets a newly declared cost take the place of the costs reported so far.
func (s *State) reprice(next event.Agent) {
	if old := s.agents[next.Name].Cost; next.Cost != nil && (old == nil || *old != *next.Cost) {
		for _, evidence := range s.evidence {
			evidence.ForgetCost(next.Name)
		}
	}
}
