package rollout

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

const (
	// maxNewSessions bounds those that wait for the log. Losing one, to this bound
	// or to a crash, only hides that it never reported.
	maxNewSessions  = 50_000
	sessionsInEvent = 1000
)

// sessionQueue collects those in an experiment, since a handoff cannot wait for the disk.
type sessionQueue struct {
	mu          sync.Mutex
	byNamespace map[string]map[string]event.Assignment // and by session
	count       int
}

// Count notes the session of a new decision, if it has a group, until the next Flush.
func (r *Rollout) Count(e *history.Entry) {
	a := AssignmentOf(e)
	if a == nil {
		return
	}
	n := &r.sessions
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.count++; n.count > maxNewSessions {
		return
	}
	if n.byNamespace == nil {
		n.byNamespace = map[string]map[string]event.Assignment{}
	}
	if n.byNamespace[e.Namespace] == nil {
		n.byNamespace[e.Namespace] = map[string]event.Assignment{}
	}
	n.byNamespace[e.Namespace][a.Session] = cmp.Or(n.byNamespace[e.Namespace][a.Session], *a)
}

// Flush appends the sessions that have had a decision since it last did.
func (r *Rollout) Flush() {
	n := &r.sessions
	n.mu.Lock()
	all := n.byNamespace
	n.byNamespace, n.count = nil, 0
	n.mu.Unlock()
	for namespace, sessions := range all {
		for some := range slices.Chunk(slices.Collect(maps.Values(sessions)), sessionsInEvent) {
			if _, err := r.Ledger.Append(namespace, event.Event{Sessions: new(event.Sessions(some))}); err != nil {
				r.Log.Warn("could not count new sessions for the lift", "namespace", namespace, "error", err)
			}
		}
	}
}
