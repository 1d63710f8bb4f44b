package service

import (
	"cmp"
	"context"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// PutNamespace sets the fields that n gives, at once and for good.
func (s *Service) PutNamespace(ctx context.Context, name string, n contract.Namespace) (contract.Namespace, error) {
	err := agree("name", n.Name, name)
	n.Name = name
	if err := cmp.Or(err, n.Validate()); err != nil {
		return contract.Namespace{}, err
	}
	controls := event.Controls{Name: name, Mode: n.Mode, Learning: n.Learning, Share: n.Share, Guard: n.Guard}
	if n.Budget != nil {
		controls.Budget = &n.Budget.PerTask
	}
	if _, err := s.ledger.Append(name, event.Event{Brake: &controls}); err != nil {
		return contract.Namespace{}, err
	}
	return s.Namespace(ctx, name)
}

// Namespace returns a namespace's mode. One that is yet to be used has the default.
func (s *Service) Namespace(_ context.Context, name string) (n contract.Namespace, err error) {
	s.ledger.View(name, func(state *fold.State) { n = s.controls(state) })
	n.Name = name
	return n, n.Validate()
}

// Namespaces returns the namespaces that have stored anything.
func (s *Service) Namespaces(ctx context.Context) (contract.NamespaceList, error) {
	list := contract.NamespaceList{Namespaces: []contract.Namespace{}}
	decided, err := s.history.Namespaces(contract.MaxNamespaces)
	if err != nil {
		return list, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(decided, s.ledger.Namespaces()...)))) {
		n, err := s.Namespace(ctx, name)
		if err != nil {
			return list, err
		}
		list.Namespaces = append(list.Namespaces, n)
	}
	return list, nil
}

// controls completes what was set for a namespace with the defaults.
func (s *Service) controls(state *fold.State) contract.Namespace {
	set := state.Brake
	n := contract.Namespace{
		Mode: cmp.Or(set.Mode, s.settings.Mode), Learning: cmp.Or(set.Learning, new(true)),
		Share: cmp.Or(set.Share, new(1.0)), Guard: cmp.Or(set.Guard, new(true)), GuardReason: set.GuardReason,
	}
	if set.Budget != nil && *set.Budget > 0 {
		n.Budget = &contract.Budget{PerTask: *set.Budget}
	}
	return n
}
