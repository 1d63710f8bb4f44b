package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// PutNamespace sets the fields that n gives, at once and for good.
func (ad *Admin) PutNamespace(ctx context.Context, name string, n contract.Namespace) (contract.Namespace, error) {
	err := agree("name", n.Name, name)
	n.Name = name
	if err := cmp.Or(err, n.Validate()); err != nil {
		return contract.Namespace{}, err
	}
	controls := event.Controls{Name: name, Mode: n.Mode, Learning: n.Learning, Share: n.Share, Guard: n.Guard}
	if n.Budget != nil {
		controls.Budget = &n.Budget.PerTask
	}
	if _, err := ad.ledger.Append(name, event.Event{Brake: &controls}); err != nil {
		return contract.Namespace{}, err
	}
	return ad.Namespace(ctx, name)
}

// Namespace returns a namespace's mode. One that is yet to be used has the default.
func (ad *Admin) Namespace(_ context.Context, name string) (n contract.Namespace, err error) {
	ad.ledger.View(name, func(state *fold.State) { n = ad.rollout.Controls(state) })
	n.Name = name
	return n, n.Validate()
}

// Namespaces returns the namespaces that have stored anything.
func (ad *Admin) Namespaces(ctx context.Context) (contract.NamespaceList, error) {
	list := contract.NamespaceList{Namespaces: []contract.Namespace{}}
	decided, err := ad.history.Namespaces(contract.MaxNamespaces)
	if err != nil {
		return list, err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(decided, ad.ledger.Namespaces()...)))) {
		n, err := ad.Namespace(ctx, name)
		if err != nil {
			return list, err
		}
		list.Namespaces = append(list.Namespaces, n)
	}
	return list, nil
}

// Reset forgets what was learned. It returns once that is synced to disk.
func (ad *Admin) Reset(_ context.Context, r contract.Reset) (forgotten contract.Forgotten, err error) {
	if err := r.Validate(); err != nil {
		return forgotten, err
	}
	r.Namespace = contract.NamespaceOf(r.Namespace)
	if err := ad.ledger.CheckStored(r.Namespace); err != nil {
		return forgotten, err
	}
	ad.ledger.View(r.Namespace, func(state *fold.State) {
		if !r.All && !state.Knows(r.Agent) {
			err = contract.NoSuchAgent(r.Namespace, r.Agent, slices.Sorted(maps.Keys(state.Seen)))
		}
	})
	if err != nil {
		return forgotten, err
	}
	effects, err := ad.ledger.Append(r.Namespace, event.Event{Reset: &event.Reset{Agent: r.Agent}})
	if err != nil {
		return forgotten, err
	}
	return contract.Forgotten{Cells: -effects[0].Cells}, nil
}
