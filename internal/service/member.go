package service

import (
	"cadmas/core"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// Member is a service as its fleet sees it.
type Member struct {
	ledger.Replica
	s *Service
}

// Member needs a service that was made with [Options.Fleet].
func (s *Service) Member() Member { return Member{s.ledger.Replica(), s} }

// Receive is the replica's, and also closes the decisions that the events are about.
func (m Member) Receive(lines []byte, cursor any) error {
	fresh, err := m.Replica.Receive(lines, cursor)
	if err != nil {
		return err
	}
	for _, e := range fresh {
		if e.Outcome != nil {
			m.s.closeDecisions(e.Namespace, e.Outcome.Decisions, e.Outcome.Verdict)
		} else if h := e.Hindsight; h != nil {
			stored, _ := m.s.ledger.ByID(e.Namespace, h.ID) // only a search by verdict would miss them
			for _, revised := range stored {
				m.s.closeDecisions(e.Namespace, revised.Outcome.Decisions, revised.Outcome.Verdict)
			}
		}
	}
	return nil
}

// Note is a decision or a team's plan, on its way to other sidecars.
type Note struct {
	Decision *history.Entry `json:"decision,omitempty"`
	Plan     *history.Plan  `json:"plan,omitempty"`
}

// Ref names a decision or a plan.
type Ref struct {
	Namespace string `json:"namespace"`
	ID        string `json:"id"`
}

// Remember takes in what another sidecar decided. A repeat changes nothing.
func (m Member) Remember(n Note) error {
	if p := n.Plan; p != nil {
		defer m.s.early.release(Ref{p.Namespace, p.ID})
		return m.s.history.AddPlan(p)
	}
	d := n.Decision
	if d == nil {
		return nil
	}
	labels, err := core.NewContext(d.Context)
	if err != nil {
		return err
	}
	defer m.s.early.release(Ref{d.Namespace, d.ID})
	if m.s.now().Sub(d.Time) < openFor {
		m.s.open.close(d.ID)
		m.s.open.add(d.ID, bucket{d.Namespace, d.Skill, labels}, d.Chosen(), d.Time)
		// Its outcome comes on another stream, and may have been first.
		if outcomes, _ := m.s.ledger.ByDecision(d.Namespace, d.ID); len(outcomes) > 0 {
			m.s.open.close(d.ID)
		}
	}
	return m.s.history.Add(d, "")
}

// Recall returns what this sidecar has of a decision or plan.
func (m Member) Recall(r Ref) (n Note, found bool) {
	if n.Decision, _ = m.s.history.Get(r.Namespace, r.ID); n.Decision == nil {
		n.Plan, _ = m.s.history.Plan(r.Namespace, r.ID)
	}
	return n, n != Note{}
}
