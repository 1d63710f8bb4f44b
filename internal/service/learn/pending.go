package learn

import (
	"context"
	"errors"
	"slices"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/lock"
	"cadmas/internal/service/pending"
	"cadmas/internal/service/spans"
	"cadmas/internal/state/store"
	"cadmas/internal/telemetry"
)

// JoinFleet makes the learner keep the outcomes that come before their decisions, in Pending.
func (l *Learner) JoinFleet(events store.KV, has func(pending.Ref) bool) (err error) {
	l.Pending, err = pending.Open(events, pending.Options{
		Has: has,
		Learn: func(ctx context.Context, o pending.Outcome) error {
			_, err := l.take(spans.WithParent(ctx, o.TraceParent), report{Outcome: o.Outcome, accepted: o.Since, learningOff: o.LearningOff, original: o.Original})
			return err
		},
		Retention: l.Retention, Now: l.Jobs.Ledger.Now, Log: l.Log,
	})
	return err
}

// hold keeps an outcome until its decisions arrive from another sidecar. It
// answers notFound if the decisions cannot arrive, or if there is no room. The
// caller can then send the outcome standing alone.
func (l *Learner) hold(ctx context.Context, held pending.Outcome, notFound error) (contract.Receipt, error) {
	o := &held.Outcome
	impossible := func(id string) bool {
		made, ok := contract.TimeOfID(id)
		return !ok || l.Now().Sub(made).Abs() >= l.Retention
	}
	if ids := o.Decisions(); len(ids) == 0 || slices.ContainsFunc(ids, impossible) || l.isErasedOutcome(*o, l.Now()) {
		return contract.Receipt{}, notFound
	}
	id := outcomeID(*o, nil)
	if o.Wait = false; o.Interim() {
		o.ID = id
	}
	held.Since, held.TraceParent = l.Jobs.Ledger.Now(), telemetry.TraceParent(ctx)
	defer l.locks.Lock(lock.On(o.Namespace, "pending", id))()
	repeat, err := l.Pending.Add(id, held)
	if errors.Is(err, pending.ErrFull) {
		err = notFound
	}
	if err != nil {
		return contract.Receipt{}, err
	}
	return contract.Receipt{ID: id, Duplicate: repeat, Pending: true, Score: o.Value(), Status: o.Status, Credits: []contract.Credit{}}, nil
}

// DropErased gives up the outcomes and results that wait and have been erased.
func (l *Learner) DropErased() error {
	if l.Pending != nil {
		l.Pending.Drop(l.isErasedOutcome)
	}
	return l.Results.Drop(l.isErasedJob)
}

// isErasedOutcome judges by the ids of the decisions and by when the outcome came.
func (l *Learner) isErasedOutcome(o contract.Outcome, came time.Time) bool {
	return l.Jobs.Ledger.Deleted(o.Namespace, came) || slices.ContainsFunc(o.Decisions(), func(id string) bool { return l.Jobs.Ledger.Erased(o.Namespace, "", id, came) })
}

func (l *Learner) isErasedJob(j judging.Job) bool {
	return l.isErasedOutcome(j.Outcome, j.Accepted) || slices.ContainsFunc(j.Decisions, l.Jobs.Erased)
}
