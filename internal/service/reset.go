package service

import (
	"context"
	"maps"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// Reset forgets what was learned. It returns once that is synced to disk.
func (s *Service) Reset(_ context.Context, r contract.Reset) (forgotten contract.Forgotten, err error) {
	if err := r.Validate(); err != nil {
		return forgotten, err
	}
	r.Namespace = namespaceOf(r.Namespace)
	if err := s.checkStored(r.Namespace); err != nil {
		return forgotten, err
	}
	s.ledger.View(r.Namespace, func(state *fold.State) {
		if _, registered := state.Agent(r.Agent); !r.All && !registered && !state.Seen[r.Agent] {
			err = noSuchAgent(r.Namespace, r.Agent, slices.Sorted(maps.Keys(state.Seen)))
		}
	})
	if err != nil {
		return forgotten, err
	}
	effects, err := s.ledger.Append(r.Namespace, event.Event{Reset: &event.Reset{Agent: r.Agent}})
	if err != nil {
		return forgotten, err
	}
	return contract.Forgotten{Cells: -effects[0].Cells}, nil
}
