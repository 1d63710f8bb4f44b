package service

import (
	"context"
	"errors"
	"slices"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/pending"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
	"cadmas/internal/state/store"
)

// peers is what the service does differently when other sidecars decide too.
type peers interface {
	// hold keeps an outcome until its decisions arrive, or answers notFound.
	hold(ctx context.Context, o pending.Outcome, notFound error) (contract.Receipt, error)
	// await calls find again for a moment while it finds no decision.
	await(ctx context.Context, find func() error) error
	// checkImport says whether an import can reach everyone.
	checkImport() error
}

// noPeers is a sidecar outside a fleet.
type noPeers struct{}

func (noPeers) hold(_ context.Context, _ pending.Outcome, notFound error) (contract.Receipt, error) {
	return contract.Receipt{}, notFound
}
func (noPeers) await(_ context.Context, find func() error) error { return find() }
func (noPeers) checkImport() error                               { return nil }

// Member is a service as its fleet sees it.
type Member struct {
	ledger.Replica
	// Pending holds the outcomes that came before their decisions.
	Pending *pending.Queue
	s       *Service
}

// Member returns the service's side of its fleet. It panics unless the service
// was made with [Options.Fleet].
func (s *Service) Member() Member { return s.peers.(Member) }

func newMember(s *Service, events store.KV) (m Member, err error) {
	m = Member{Replica: s.ledger.Replica(), s: s}
	m.Pending, err = pending.Open(events, pending.Options{
		Has: func(r pending.Ref) bool { _, found := m.Recall(r); return found },
		Learn: func(ctx context.Context, o pending.Outcome) error {
			_, err := s.take(withTraceParent(ctx, o.TraceParent), report{Outcome: o.Outcome, accepted: o.Since, learningOff: o.LearningOff, original: o.Original})
			return err
		},
		Retention: s.settings.Retention, Now: s.ledger.Now, Log: s.log,
	})
	return m, err
}

// hold answers notFound if the decisions cannot arrive, or if there is no room.
// The caller can then send the outcome standing alone.
func (m Member) hold(ctx context.Context, held pending.Outcome, notFound error) (contract.Receipt, error) {
	o := &held.Outcome
	impossible := func(id string) bool {
		made, ok := contract.TimeOfID(id)
		return !ok || m.s.now().Sub(made).Abs() >= m.s.settings.Retention
	}
	if ids := o.Decisions(); len(ids) == 0 || slices.ContainsFunc(ids, impossible) || m.s.isErasedOutcome(*o, m.s.now()) {
		return contract.Receipt{}, notFound
	}
	id := outcomeID(*o, nil)
	if o.Wait = false; o.Interim() {
		o.ID = id
	}
	held.Since, held.TraceParent = m.s.ledger.Now(), traceParentOf(ctx)
	defer m.s.locks.lock(lockKey{o.Namespace, "pending", id})()
	repeat, err := m.Pending.Add(id, held)
	if errors.Is(err, pending.ErrFull) {
		err = notFound
	}
	if err != nil {
		return contract.Receipt{}, err
	}
	return contract.Receipt{ID: id, Duplicate: repeat, Pending: true, Score: o.Value(), Status: o.Status, Credits: []contract.Credit{}}, nil
}

// A decision reaches the other members in milliseconds.
const (
	shareTimeout = time.Second
	sharePoll    = 10 * time.Millisecond
)

func (Member) await(ctx context.Context, find func() error) error {
	ctx, cancel := context.WithTimeout(ctx, shareTimeout)
	defer cancel()
	for {
		err := find()
		if !contract.DecisionNotFound.Is(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(sharePoll):
		}
	}
}

func (Member) checkImport() error {
	return contract.InvalidField.Errorf("an import would reach only this sidecar of the fleet; import into one that runs without --fleet, and then start it with --fleet")
}

// Receive is the replica's, and also closes the decisions that the events are about.
func (m Member) Receive(lines []byte, cursor any) error {
	fresh, err := m.Replica.Receive(lines, cursor)
	for _, e := range fresh {
		for _, key := range m.s.conversationsOf(e) {
			m.s.watcher.Touch(key, false)
		}
		if e.Outcome != nil {
			m.s.index(e.Namespace, e.Outcome)
		} else if e.Deletion != nil || e.Erasure != nil {
			m.s.forgetReceived(e)
		} else if h := e.Hindsight; h != nil {
			stored, _ := m.s.ledger.ByID(e.Namespace, h.ID) // only a search by verdict would miss them
			for _, revised := range stored {
				m.s.index(e.Namespace, revised.Outcome)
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
		return m.s.history.AddPlan(p)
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
	if awaitsOutcome(d) && m.s.now().Sub(d.Time) < openFor {
		m.s.open.close(d.ID)
		m.s.open.add(d.ID, bucket{d.Namespace, d.Skill, labels}, d.Chosen(), d.Time)
		// Its outcome comes on another stream, and may have been first.
		outcomes, _ := m.s.ledger.ByDecision(d.Namespace, d.ID)
		for _, e := range outcomes {
			m.s.index(d.Namespace, e.Outcome)
		}
	}
	d.Shared = true
	if d.Session != "" || isHop(d) {
		defer m.s.watcher.Touch(watch.KeyOf(d), false)
	}
	return m.s.addDecision(d, "")
}

// Recall returns what this sidecar has of a decision or plan.
func (m Member) Recall(r pending.Ref) (shared SharedDecision, found bool) {
	if shared.Decision, _ = m.s.history.Get(r.Namespace, r.ID); shared.Decision == nil {
		shared.Plan, _ = m.s.history.Plan(r.Namespace, r.ID)
	}
	return shared, shared != SharedDecision{}
}
