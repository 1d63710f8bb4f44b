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

// refoldTimeout is how long a retraction's answer waits for beliefs to show it.
const refoldTimeout = 5 * time.Second

// maxReviews bounds the retractions that wait for a slower refold.
const maxReviews = 64

// found is what a retraction takes back.
type found struct {
	*event.Retraction
	outcomes int
	agents   []string
}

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
	taken, err := find(r)
	if err != nil {
		return contract.Retracted{}, err
	}
	if _, err := s.ledger.Append(r.Namespace, event.Event{Retraction: taken.Retraction}); err != nil {
		return contract.Retracted{}, err
	}
	review := func(ctx context.Context) {
		if !s.ledger.Settled(ctx, r.Namespace) {
			return
		}
		if err := s.reviewAfterRetraction(ctx, r.Namespace, taken.Since, taken.agents); err != nil {
			s.log.Warn("could not assess again the verdicts that rested on retracted outcomes", "error", err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, refoldTimeout)
	defer cancel()
	applied := s.ledger.Settled(ctx, r.Namespace)
	if applied {
		review(ctx)
	} else {
		select {
		case s.reviews <- review:
		default:
			s.log.Warn("too many retractions wait, so verdicts that rested on this one's outcomes stay as they are", "namespace", r.Namespace)
		}
	}
	return contract.Retracted{Retracted: taken.outcomes, Applied: applied}, nil
}

func (s *Service) findByID(r contract.Retraction) (found, error) {
	retraction, count := &event.Retraction{IDs: slices.Compact(slices.Sorted(slices.Values(r.IDs))), Since: math.MaxInt64}, 0
	var agents []string
	for _, id := range slices.Clone(retraction.IDs) {
		stored, err := s.ledger.ByID(r.Namespace, id)
		if err != nil {
			return found{}, err
		}
		if len(stored) == 0 {
			return found{}, s.noSuchOutcome(r.Namespace, id)
		}
		for _, e := range stored {
			agents = append(agents, e.Outcome.Agent)
			retraction.Since = min(retraction.Since, e.Time)
			for _, derived := range s.derivedFrom(e) {
				retraction.IDs, retraction.Since = append(retraction.IDs, derived.Outcome.ID), min(retraction.Since, derived.Time)
			}
		}
		if slices.ContainsFunc(stored, func(e ledger.Entry) bool { return !e.Retracted }) {
			count++
		}
	}
	return found{retraction, count, agents}, nil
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

func (s *Service) findByTime(r contract.Retraction) (found, error) {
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
			if !e.Retracted && (!e.Outcome.Interim || e.Outcome.Label != nil) {
				count++
			}
		}
		return nil
	})
	return found{retraction, count, []string{r.Agent}}, cmp.Or(scanErr, err)
}

// unixNano clamps t to the times that an event can have.
func unixNano(t time.Time) int64 {
	return min(max(int64(t.Sub(time.Unix(0, 0))), 0), math.MaxInt64-1)
}
