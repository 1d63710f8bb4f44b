package learn

import (
	"cmp"
	"context"
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
)

// Follow learns what a new reading of a conversation implies.
func (l *Learner) Follow(ctx context.Context, change watch.Change) error {
	err := l.accountUsage(ctx, change)
	for _, e := range change.Errors {
		err = cmp.Or(err, l.learnError(ctx, change.Key, e))
	}
	for _, f := range change.Feedback {
		err = cmp.Or(err, l.recredit(ctx, change.Key, f))
	}
	return err
}

// learnError stores the outcome that an error stands for, once. A failure is taken
// back if the conversation goes on to excuse it.
func (l *Learner) learnError(ctx context.Context, key watch.Key, e watch.Error) error {
	o := contract.Outcome{Namespace: key.Namespace, ID: "step-" + contract.Digest([]string{key.Session, e.Step.ID}), DecisionID: e.DecisionID}
	failed := e.Step.Error == contract.StepFailed
	stored, err := l.Jobs.Ledger.ByID(o.Namespace, o.ID)
	switch {
	case err != nil:
		return err
	case len(stored) > 0:
		if failed && e.Excused && !stored[0].Retracted {
			_, err = l.Jobs.Ledger.Append(o.Namespace, event.Event{Retraction: &event.Retraction{IDs: []string{o.ID}, Since: stored[0].Time}})
		}
		return ignoreRefusal(err)
	case failed && !e.Excused:
		o.Success = new(false)
	case e.Step.Error == string(contract.Unavailable):
		o.Status = contract.Unavailable
	default:
		return nil
	}
	_, err = l.take(ctx, report{Outcome: o, implied: true})
	return ignoreRefusal(err)
}

// accountUsage stores what new steps used, for the comparison with a control group. A pool reports its own.
func (l *Learner) accountUsage(ctx context.Context, change watch.Change) error {
	if len(change.Work) == 0 || change.Work[0].Share == 0 {
		return nil
	}
	var usage core.Usage
	ids := []string{change.Session}
	for _, step := range slices.Concat(change.Early, change.Steps) {
		if ids = append(ids, step.ID); len(step.Pool) == 0 {
			usage = usage.Plus(watch.UsageOf(step))
		}
	}
	if usage == (core.Usage{}) {
		return nil
	}
	_, err := l.take(ctx, report{implied: true, Outcome: contract.Outcome{
		Namespace: change.Namespace, ID: "steps-" + contract.Digest(ids), DecisionID: change.Work[0].ID, Cost: usage.Cost, Tokens: usage.Tokens, LatencyMS: usage.LatencyMS,
	}})
	return ignoreRefusal(err)
}
