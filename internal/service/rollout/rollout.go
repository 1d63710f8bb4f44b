// Package rollout applies a namespace's controls: its mode, its control group, its
// budget and the guard.
package rollout

import (
	"cmp"
	"log/slog"
	"sync"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/notify"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// Rollout is safe for concurrent use.
type Rollout struct {
	Ledger *ledger.Ledger
	// Mode is that of a namespace for which none was set.
	Mode contract.Mode
	Hub  *notify.Hub
	Log  *slog.Logger

	guarding sync.Mutex
	sessions sessionQueue
}

// Controls completes what was set for a namespace with the defaults.
func (r *Rollout) Controls(state *fold.State) contract.Namespace {
	set := state.Brake
	n := contract.Namespace{
		Mode: cmp.Or(set.Mode, r.Mode), Learning: cmp.Or(set.Learning, new(true)),
		Share: cmp.Or(set.Share, new(1.0)), Guard: cmp.Or(set.Guard, new(true)), GuardReason: set.GuardReason,
	}
	if set.Budget != nil && *set.Budget > 0 {
		n.Budget = &contract.Budget{PerTask: *set.Budget}
	}
	return n
}

// Learning reports whether a namespace learns from outcomes.
func (r *Rollout) Learning(namespace string) (on bool) {
	r.Ledger.View(namespace, func(state *fold.State) { on = *r.Controls(state).Learning })
	return on
}

// Assign notes a decision's mode and group. If there is a control group, it asks unit
// for the name of the conversation, all of which is routed or none.
func (r *Rollout) Assign(state *fold.State, e *history.Entry, unit func() string) {
	controls := r.Controls(state)
	if e.Mode = controls.Mode; e.Mode == contract.Shadow {
		return
	}
	if e.Group = core.Routed; *controls.Share < 1 {
		e.Unit, e.Share = unit(), *controls.Share
		e.Group = core.AssignGroup(e.Namespace, e.Unit, e.Share)
	}
}

// ApplyBudget lowers a decision's success value to what its namespace's budget allows.
func ApplyBudget(state *fold.State, e *history.Entry) {
	paced := state.Rollout.Pacer.SuccessValue()
	if e.StatedValue = e.SuccessValue; paced == 0 {
		return
	}
	if e.Paced = new(0.0); e.SuccessValue == 0 || paced < e.SuccessValue {
		e.SuccessValue, e.Paced = paced, &paced
	}
}

// AssignmentOf returns nil if the decision had no control group beside it.
func AssignmentOf(e *history.Entry) *event.Assignment {
	if e.Share == 0 {
		return nil
	}
	a := &event.Assignment{Session: contract.Digest(e.Unit), Group: e.Group, Share: e.Share}
	if !e.Time.IsZero() {
		a.Decided = e.Time.UnixNano()
	}
	return a
}
