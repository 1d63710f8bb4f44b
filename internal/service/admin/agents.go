package admin

import (
	"cmp"
	"context"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/lock"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// PutAgent registers an agent, replacing what was declared before.
func (ad *Admin) PutAgent(ctx context.Context, namespace, name string, a contract.Agent) (contract.Agent, error) {
	return ad.changeAgent(ctx, cmp.Or(namespace, a.Namespace), name, func(contract.Agent) (contract.Agent, error) { return a, nil })
}

// PatchAgent changes some fields of an agent, registering it if need be.
func (ad *Admin) PatchAgent(ctx context.Context, namespace, name string, p contract.AgentPatch) (contract.Agent, error) {
	given, err := p.Apply(contract.Agent{})
	if err != nil {
		return contract.Agent{}, err
	}
	return ad.changeAgent(ctx, cmp.Or(namespace, given.Namespace), name, p.Apply)
}

func (ad *Admin) changeAgent(ctx context.Context, namespace, name string, change func(contract.Agent) (contract.Agent, error)) (contract.Agent, error) {
	namespace = contract.NamespaceOf(namespace)
	defer ad.locks.Lock(lock.On(namespace, "registry", ""))()
	var (
		old              contract.Agent
		registered, full bool
	)
	ad.ledger.View(namespace, func(state *fold.State) {
		old, registered = ad.registered(state, name)
		old.UnavailableUntil = time.Time{}
		full = len(state.Registered()) >= contract.MaxAgents
	})
	a, err := change(old)
	if err := cmp.Or(err, agree("name", a.Name, name), agree("namespace", a.Namespace, namespace)); err != nil {
		return contract.Agent{}, err
	}
	a.Namespace, a.Name = namespace, name
	if a, err = a.Clean(); err != nil {
		return contract.Agent{}, err
	}
	a.Description = ad.masker.Text(a.Description)
	if !registered && full {
		return contract.Agent{}, contract.LimitExceeded.Errorf("agent %q would pass the limit of %d agents a namespace; delete one, or use another namespace",
			name, contract.MaxAgents)
	}
	if contract.Digest(a) != contract.Digest(old) { // every start of a program registers its agents again
		if _, err := ad.ledger.Append(namespace, event.Event{Registered: &event.Agent{
			Namespace: a.Namespace, Name: a.Name, Skills: a.Skills, Description: a.Description, Confidence: a.Confidence,
			Cost: a.Cost, Backbone: a.Backbone, Revision: a.Revision, Disabled: a.Disabled,
		}}); err != nil {
			return contract.Agent{}, err
		}
	}
	return ad.Agent(ctx, namespace, name)
}

// agree checks a field that both the body and the address may give.
func agree(field, inBody, inAddress string) error {
	if inBody == "" || inBody == inAddress {
		return nil
	}
	return contract.InvalidField.Errorf("%s is %.80q in the body but %.80q in the address; leave one out", field, inBody, inAddress)
}

// Agent returns a registry entry.
func (ad *Admin) Agent(_ context.Context, namespace, name string) (agent contract.Agent, err error) {
	namespace = contract.NamespaceOf(namespace)
	ad.ledger.View(namespace, func(state *fold.State) {
		var registered bool
		if agent, registered = ad.registered(state, name); !registered {
			err = contract.NoSuchAgent(namespace, name, state.Registered())
		}
	})
	return agent, err
}

// Agents returns a namespace's registry.
func (ad *Admin) Agents(_ context.Context, namespace string) (contract.AgentList, error) {
	list := contract.AgentList{Agents: []contract.Agent{}}
	ad.ledger.View(contract.NamespaceOf(namespace), func(state *fold.State) {
		for _, name := range state.Registered() {
			agent, _ := ad.registered(state, name)
			list.Agents = append(list.Agents, agent)
		}
	})
	return list, nil
}

func (ad *Admin) registered(state *fold.State, name string) (contract.Agent, bool) {
	a, registered := state.Agent(name)
	return contract.Agent{
		Namespace: a.Namespace, Name: a.Name, Skills: a.Skills, Description: a.Description, Confidence: a.Confidence,
		Cost: a.Cost, Backbone: a.Backbone, Revision: a.Revision, Disabled: a.Disabled,
		UnavailableUntil: state.OutageEnd(name, ad.ledger.Now()),
	}, registered
}

// DeleteAgent removes an agent from the registry. What was learned of it stays.
func (ad *Admin) DeleteAgent(ctx context.Context, namespace, name string) error {
	namespace = contract.NamespaceOf(namespace)
	defer ad.locks.Lock(lock.On(namespace, "registry", ""))()
	if _, err := ad.Agent(ctx, namespace, name); err != nil {
		return err
	}
	_, err := ad.ledger.Append(namespace, event.Event{Removed: event.Removal(name)})
	return err
}
