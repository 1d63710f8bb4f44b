package ledger

import (
	"slices"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// additions are what the requests that a commit has admitted add to memory.
type additions struct {
	namespaces []string
	agents     map[string][]string // by namespace
}

// admit makes the checks that hold only while nothing else is written. The
// caller holds the write lock.
func (l *Ledger) admit(r *request, added *additions) error {
	ns, state := l.namespace(r.namespace), l.empty
	if ns != nil {
		state = ns.state
	}
	isNew := !ns.exists() && !slices.Contains(added.namespaces, r.namespace)
	if isNew && !l.hasRoomForNamespaces(len(added.namespaces)+1) {
		return contract.LimitExceeded.Errorf("namespace %q would pass the limit of %d namespaces; use one that exists, or delete one", r.namespace, contract.MaxNamespaces)
	}
	agents := added.agents[r.namespace]
	for _, e := range r.events {
		if err := l.checkReach(ns, e.Retraction); err != nil {
			return err
		}
		agent := newAgent(state, e.Outcome)
		if agent == "" || slices.Contains(agents, agent) {
			continue
		}
		if _, registered := state.Agent(agent); !registered && len(state.Seen)+len(agents) >= contract.MaxAgents {
			return contract.LimitExceeded.Errorf("agent %q would pass the limit of %d agents a namespace; use another namespace", agent, contract.MaxAgents)
		}
		agents = append(agents, agent)
	}
	if isNew {
		added.namespaces = append(added.namespaces, r.namespace)
	}
	if len(agents) > 0 {
		added.agents[r.namespace] = agents
	}
	return nil
}

// newAgent returns the agent that an outcome would be the first of, or "". o may be nil.
func newAgent(state *fold.State, o *event.Outcome) string {
	if o == nil || o.Interim || o.Status == contract.Cancelled || state.Seen[o.Agent] {
		return ""
	}
	return o.Agent
}

// hasRoomForNamespaces does not count those that were deleted. The caller holds the write lock.
func (l *Ledger) hasRoomForNamespaces(more int) bool {
	return l.namespaceCount+more <= contract.MaxNamespaces || len(l.Namespaces())+more <= contract.MaxNamespaces
}

// checkReach refuses a retraction of outcomes that may be in the checkpoint.
// Both arguments may be nil.
func (l *Ledger) checkReach(ns *namespace, r *event.Retraction) error {
	if ns == nil || r == nil || ns.state.FirstOutcome == 0 {
		return nil
	}
	if floor := max(l.horizon().UnixNano(), ns.floor); max(r.Since, ns.state.FirstOutcome) < floor {
		return contract.BeyondHorizon.Errorf("outcomes from before %s are past the retention or were imported; retract only later ones",
			contract.TimeOf(time.Unix(0, floor).UTC()))
	}
	return nil
}
