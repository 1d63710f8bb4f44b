package learn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/ledger"
)

// teach learns a row of a log once. It refuses one that would be stored and not learned.
func (l *Learner) teach(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	var (
		known bool
		reset int64
	)
	l.Jobs.Ledger.View(o.Namespace, func(state *fold.State) {
		known, reset = state.Taught.Has(o.Agent, o.ID), state.Taught.LastReset(o.Agent)
	})
	if known {
		return contract.Receipt{ID: o.ID, Duplicate: true, Score: o.Value(), Status: o.Status, Credits: []contract.Credit{}}, nil
	}
	if err := l.checkTeachable(o.Namespace); err != nil {
		return contract.Receipt{}, err
	}

	// A reset keeps the ids before it, and covers all that happened before it.
	// Whoever teaches a log afterwards wants it learned, so it follows the reset.
	if reset != 0 {
		o.ID = fmt.Sprint(o.ID, "@", reset)
		if first := time.Unix(0, reset+1); o.OccurredAt != "" && o.OccurredAt.Value().Before(first) {
			o.OccurredAt = contract.TimeOf(first)
		}
	}
	stored, err := l.Jobs.Ledger.ByID(o.Namespace, o.ID)
	if err != nil {
		return contract.Receipt{}, err
	}
	if slices.ContainsFunc(stored, func(e ledger.Entry) bool { return e.Retracted }) {
		return contract.Receipt{}, contract.OutcomeConflict.Errorf("it was taught before and then retracted; give the row a new id to teach it again")
	}
	if o.Value() != nil && o.OccurredAt != "" && l.Jobs.Ledger.HasCheckpointAfter(o.Namespace, o.OccurredAt.Value()) {
		tag := l.Tagger.Tag(ctx, o.Namespace, *o.Task, nil)
		if l.Jobs.Ledger.TooLate(o.Namespace, core.Cell{Agent: o.Agent, Skill: tag.Skill, Context: tag.Context}, o.OccurredAt.Value().UnixNano()) {
			return contract.Receipt{}, contract.BeyondHorizon.Errorf(
				"the namespace has later evidence about that agent, from an import or past the retention, and an older outcome would pass for a change; reset the agent first, or teach a new namespace")
		}
	}
	return l.take(ctx, report{Outcome: o})
}

// DropTaught leaves out the steps of a recording that were taught before. It
// refuses a recording that would be stored and not learned.
func (l *Learner) DropTaught(in *contract.Steps) error {
	if !in.Taught {
		return nil
	}
	l.Jobs.Ledger.View(in.Namespace, func(state *fold.State) {
		in.Steps = slices.DeleteFunc(slices.Clone(in.Steps), func(step contract.ConversationStep) bool { return state.Taught.HasStep(in.Session, step.ID) })
	})
	return l.checkTeachable(in.Namespace)
}

func (l *Learner) checkTeachable(namespace string) (err error) {
	if !l.Rollout.Learning(namespace) {
		return contract.InvalidField.Errorf("learning is off in namespace %q; turn it on with `sidecar brake release`, and teach again", namespace)
	}
	l.Jobs.Ledger.View(namespace, func(state *fold.State) {
		if state.Taught.Len() >= contract.MaxTaught {
			err = contract.LimitExceeded.Errorf("the namespace has been taught %d rows and steps, which is the limit; teach another", contract.MaxTaught)
		}
	})
	return err
}
