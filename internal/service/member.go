package service

import (
	"slices"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/pending"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// Member is a service as its fleet sees it.
type Member struct {
	ledger.Replica
	// Pending holds the outcomes that came before their decisions.
	Pending *pending.Queue
	s       *Service
}

// Member returns the service's side of its fleet. The service must have been made
// with [Options.Fleet].
func (s *Service) Member() Member {
	return Member{Replica: s.jobs.Ledger.Replica(), Pending: s.learner.Pending, s: s}
}

// Receive is the replica's, and also closes the decisions that the events are about.
func (m Member) Receive(lines []byte, cursor any) error {
	fresh, err := m.Replica.Receive(lines, cursor)
	for _, e := range fresh {
		for _, key := range m.s.watcher.Conversations(e) {
			m.s.watcher.Touch(key, false)
		}
		if e.Outcome != nil {
			m.s.jobs.Note(e.Namespace, e.Outcome)
		} else if e.Deletion != nil || e.Erasure != nil {
			m.s.forgetReceived(e)
		} else if h := e.Hindsight; h != nil {
			stored, _ := m.s.jobs.Ledger.ByID(e.Namespace, h.ID) // only a search by verdict would miss them
			for _, revised := range stored {
				m.s.jobs.Note(e.Namespace, revised.Outcome)
			}
		}
	}
	return err
}

// SharedDecision is a decision or a team's plan, on its way to other sidecars.
type SharedDecision struct {
	Decision *history.Entry `json:"decision,omitempty"`
	Plan     *history.Plan  `json:"plan,omitempty"`
}

// Remember takes in what another sidecar decided. A repeat changes nothing.
func (m Member) Remember(shared SharedDecision) error {
	if p := shared.Plan; p != nil {
		defer m.Pending.Arrived(pending.Ref{Namespace: p.Namespace, ID: p.ID})
		return m.s.jobs.History.AddPlan(p)
	}
	d := shared.Decision
	if d == nil {
		return nil
	}
	labels, err := core.NewContext(d.Context)
	if err != nil {
		return err
	}
	defer m.Pending.Arrived(pending.Ref{Namespace: d.Namespace, ID: d.ID})
	if m.s.jobs.Open.Add(d, labels, m.s.now()) {
		// Its outcome comes on another stream, and may have been first.
		outcomes, _ := m.s.jobs.Ledger.ByDecision(d.Namespace, d.ID)
		for _, e := range outcomes {
			m.s.jobs.Note(d.Namespace, e.Outcome)
		}
	}
	d.Shared = true
	if d.Session != "" || watch.IsHop(d) {
		defer m.s.watcher.Touch(watch.KeyOf(d), false)
	}
	return m.s.jobs.Add(d, "")
}

// Recall returns what this sidecar has of a decision or plan.
func (m Member) Recall(r pending.Ref) (shared SharedDecision, found bool) {
	if shared.Decision, _ = m.s.jobs.History.Get(r.Namespace, r.ID); shared.Decision == nil {
		shared.Plan, _ = m.s.jobs.History.Plan(r.Namespace, r.ID)
	}
	return shared, shared != SharedDecision{}
}

// IsErased reports whether a decision or plan must be neither kept nor shared.
func (m Member) IsErased(shared SharedDecision) bool {
	if p := shared.Plan; p != nil {
		return m.s.jobs.Erased(p.AsDecision())
	}
	return shared.Decision != nil && m.s.jobs.Erased(shared.Decision)
}

// Discard gives up the outcomes that wait for an erased decision.
func (m Member) Discard(shared SharedDecision) {
	if d := shared.Decision; d != nil {
		m.Pending.Drop(func(o contract.Outcome, _ time.Time) bool {
			return o.Namespace == d.Namespace && slices.Contains(o.Decisions(), d.ID)
		})
	}
}
