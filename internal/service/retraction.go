package service

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/ledger"
)

// refoldPatience is how long a retraction's answer waits for beliefs to show it.
const refoldPatience = 5 * time.Second

// Retract takes outcomes back. It returns once that is synced to disk.
func (s *Service) Retract(ctx context.Context, r contract.Retraction) (contract.Retracted, error) {
	if err := r.Validate(); err != nil {
		return contract.Retracted{}, err
	}
	r.Namespace = namespaceOf(r.Namespace)
	defer s.locks.lock(lockKey{r.Namespace, "retraction", ""})()
	find := s.findByTime
	if len(r.IDs) > 0 {
		find = s.findByID
	}
	retraction, count, err := find(r)
	if err != nil {
		return contract.Retracted{}, err
	}
	if _, err := s.ledger.Append(r.Namespace, event.Event{Retraction: retraction}); err != nil {
		return contract.Retracted{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, refoldPatience)
	defer cancel()
	return contract.Retracted{Retracted: count, Applied: s.ledger.Settled(ctx, r.Namespace)}, nil
}

func (s *Service) findByID(r contract.Retraction) (*event.Retraction, int, error) {
	retraction, count := &event.Retraction{IDs: slices.Compact(slices.Sorted(slices.Values(r.IDs))), Since: math.MaxInt64}, 0
	for _, id := range retraction.IDs {
		stored, err := s.ledger.ByID(r.Namespace, id)
		if err != nil {
			return nil, 0, err
		}
		if len(stored) == 0 {
			return nil, 0, s.noSuchOutcome(r.Namespace, id)
		}
		for _, e := range stored {
			retraction.Since = min(retraction.Since, e.Time)
		}
		if slices.ContainsFunc(stored, func(e ledger.Entry) bool { return !e.Retracted }) {
			count++
		}
	}
	return retraction, count, nil
}

func (s *Service) noSuchOutcome(namespace, id string) error {
	if outcomes, _ := s.ledger.ByDecision(namespace, id); len(outcomes) > 0 {
		return contract.OutcomeNotFound.Errorf("ids has %q, which is a decision; its outcome is %q", id, outcomes[len(outcomes)-1].Outcome.ID)
	}
	if s.ledger.HasExpired(namespace) {
		return contract.BeyondHorizon.Errorf("ids has %q, which is unknown or older than the retention of %v; retract only later outcomes",
			id, s.settings.Retention)
	}
	return contract.OutcomeNotFound.Errorf("ids has %q, which is no outcome in namespace %q; use the id from its receipt", id, namespace)
}

func (s *Service) findByTime(r contract.Retraction) (*event.Retraction, int, error) {
	retraction := &event.Retraction{Agent: r.Agent, Since: unixNano(r.Since.Value()), Until: math.MaxInt64 - 1}
	if r.Until != "" {
		retraction.Until = unixNano(r.Until.Value())
	}
	var err error
	s.ledger.View(r.Namespace, func(state *fold.State) {
		if _, registered := state.Agent(r.Agent); !registered && !state.Seen[r.Agent] {
			err = noSuchAgent(r.Namespace, r.Agent, slices.Sorted(maps.Keys(state.Seen)))
		}
	})
	count := 0
	scanErr := s.ledger.Outcomes(r.Namespace, retraction.Since, retraction.Until, func(e ledger.Entry) error {
		if e.Outcome.Agent == r.Agent {
			err = nil // all of its outcomes may have been retracted already
			if !e.Retracted {
				count++
			}
		}
		return nil
	})
	return retraction, count, cmp.Or(scanErr, err)
}

// unixNano clamps t to the times that an event can have.
func unixNano(t time.Time) int64 {
	return min(max(int64(t.Sub(time.Unix(0, 0))), 0), math.MaxInt64-1)
}
