package rollout

import (
	"context"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// Guard puts a namespace in shadow mode if its routed group is surely worse.
func (r *Rollout) Guard(ctx context.Context, namespace string) error {
	harm := func() (reason string) {
		r.Ledger.View(namespace, func(state *fold.State) {
			if c := r.Controls(state); *c.Guard && c.HasControlGroup() && state.Rollout.Experiment != nil {
				if lift := state.Rollout.Experiment.Lift(state.Rollout.SuccessValue); lift.Conclusion == core.LiftWorse {
					reason = explain.Guard(lift)
				}
			}
		})
		return reason
	}
	if harm() == "" {
		return nil
	}
	r.guarding.Lock()
	defer r.guarding.Unlock()
	reason := harm() // another outcome may have been first
	if reason == "" {
		return nil
	}
	if _, err := r.Ledger.Append(namespace, event.Event{Brake: &event.Controls{Name: namespace, Mode: contract.Shadow, GuardReason: reason}}); err != nil {
		return err
	}
	r.Hub.Alert(ctx, contract.Alert{Namespace: namespace, Kind: contract.AlertGuard, Message: "The guard has put the namespace in shadow mode. " + reason})
	return nil
}
