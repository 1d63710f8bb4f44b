package service

import (
	"cmp"
	"context"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// clockSkew is how far ahead a caller's clock may be.
const clockSkew = 5 * time.Minute

// Outcome learns how work went. It returns once the outcome is synced to disk.
func (s *Service) Outcome(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	if err := o.Validate(); err != nil {
		return contract.Receipt{}, err
	}
	if o.OccurredAt.Value().After(s.ledger.Now().Add(clockSkew)) {
		return contract.Receipt{}, contract.InvalidField.Errorf("occurred_at is in the future; check its time zone, or leave it out")
	}
	o.Namespace = namespaceOf(o.Namespace)
	receipt, err := s.outcome(ctx, o)
	if s.early != nil && contract.DecisionNotFound.Is(err) {
		return s.hold(ctx, o, err)
	}
	return receipt, err
}

// outcome takes one that is valid and has its namespace.
func (s *Service) outcome(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	started := s.now()
	if o.Result != nil {
		receipt, err := s.submit(ctx, o)
		if contract.DecisionNotFound.Is(err) {
			return s.teamOutcome(ctx, o, err)
		}
		return receipt, err
	}
	defer s.metrics.Took("outcome", time.Now())
	defer s.locks.lock(outcomeLocks(o)...)()

	credits, repeatOf, err := s.credits(ctx, o)
	if contract.DecisionNotFound.Is(err) {
		return s.teamOutcome(ctx, o, err)
	}
	if err != nil {
		return contract.Receipt{}, err
	}
	receipt := contract.Receipt{ID: repeatOf, Duplicate: true, Score: o.Value(), Status: o.Status, Credits: []contract.Credit{}}
	if len(credits) == 0 {
		return receipt, nil
	}
	receipt.ID, receipt.Duplicate = s.outcomeID(o), false
	if err := s.learn(o, receipt.ID, credits); err != nil {
		return contract.Receipt{}, err
	}
	for _, c := range credits {
		receipt.Credits = append(receipt.Credits, c.summary())
		s.announce(ctx, started, o.Namespace, c)
		s.watchers.outcome(o.Namespace, c)
		if err := s.reconsider(ctx, o.Namespace, c.revealed); err != nil {
			s.log.Warn("could not judge the failures since a change again", "agent", c.Agent, "error", err)
		}
	}
	return receipt, nil
}

// outcomeID gives a retry the same id where it might not be known as one: while
// a result waits for its judge, and across a fleet.
func (s *Service) outcomeID(o contract.Outcome) string {
	switch {
	case o.ID != "":
		return o.ID
	case o.Task == nil && o.Result != nil:
		return "result-" + digest(o)
	case o.Task == nil && s.early != nil:
		return "outcome-" + digest(o)
	}
	return newID()
}

func outcomeLocks(o contract.Outcome) []lockKey {
	var keys []lockKey
	if o.ID != "" {
		keys = append(keys, lockKey{o.Namespace, "outcome", o.ID})
	}
	for _, id := range decisionIDs(o) {
		keys = append(keys, lockKey{o.Namespace, "decision", id})
	}
	return keys
}

// learn stores the credits, and notes in each its verdict and what it changed.
func (s *Service) learn(o contract.Outcome, id string, credits []*credit) (err error) {
	events := make([]event.Event, len(credits))
	s.ledger.View(o.Namespace, func(state *fold.State) {
		learning := *s.brake(state).Learning
		for i, c := range credits {
			c.ID, c.Learned = id, learning && c.Score != nil
			c.before, c.Finding = s.belief(state, c.Observer, c.Cell), s.assess(state, c)
			events[i] = c.event(o)
			err = cmp.Or(err, s.checkRoom(state, c))
		}
	})
	if err != nil {
		return err
	}
	effects, err := s.ledger.Append(o.Namespace, events...)
	if err != nil {
		return err
	}
	s.ledger.View(o.Namespace, func(state *fold.State) {
		for i, c := range credits {
			c.after, c.revealed = s.belief(state, c.Observer, c.Cell), effects[i].Changes
		}
	})
	return nil
}

func (s *Service) checkRoom(state *fold.State, c *credit) error {
	if c.Status != contract.Cancelled && !state.CanTrack(c.Agent) {
		return contract.LimitExceeded.Errorf("agent %q would pass the limit of %d agents a namespace; use another namespace",
			c.Agent, contract.MaxAgents)
	}
	if c.Learned && c.before.Observations == 0 && s.ledger.Cells() >= contract.MaxCells {
		return contract.LimitExceeded.Errorf("a new agent, skill and context would pass the limit of %d cells; use coarser contexts",
			contract.MaxCells)
	}
	return nil
}

// announce makes a stored verdict known to traces, metrics and searches.
func (s *Service) announce(ctx context.Context, started time.Time, namespace string, c *credit) {
	s.traceOutcome(ctx, started, namespace, c)
	s.metrics.Verdict(namespace, c.Agent, contract.Finding(c.Finding))
	s.closeDecisions(namespace, c.Decisions, c.Verdict)
}

func (s *Service) closeDecisions(namespace string, ids []string, v contract.Verdict) {
	for _, id := range ids {
		s.open.close(id)
		if err := s.history.Mark(namespace, id, v); err != nil {
			s.log.Warn("could not index a verdict", "decision", id, "error", err)
		}
	}
}
