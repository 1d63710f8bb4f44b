package service

import (
	"context"
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
)

// learnError stores the outcome that an error stands for, once. A failure is taken
// back if the conversation goes on to excuse it.
func (s *Service) learnError(ctx context.Context, key watch.Key, e watch.Error) error {
	o := contract.Outcome{Namespace: key.Namespace, ID: "step-" + digest([]string{key.Session, e.Step.ID}), DecisionID: e.DecisionID}
	failed := e.Step.Error == contract.StepFailed
	stored, err := s.ledger.ByID(o.Namespace, o.ID)
	switch {
	case err != nil:
		return err
	case len(stored) > 0:
		if failed && e.Excused && !stored[0].Retracted {
			_, err = s.ledger.Append(o.Namespace, event.Event{Retraction: &event.Retraction{IDs: []string{o.ID}, Since: stored[0].Time}})
		}
		return ignoreRefusal(err)
	case failed && !e.Excused:
		o.Success = new(false)
	case e.Step.Error == string(contract.Unavailable):
		o.Status = contract.Unavailable
	default:
		return nil
	}
	_, err = s.take(ctx, report{Outcome: o, implied: true})
	return ignoreRefusal(err)
}

// accountUsage stores what new steps used, for the comparison with a control group. A pool reports its own.
func (s *Service) accountUsage(ctx context.Context, change watch.Change) error {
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
	_, err := s.take(ctx, report{implied: true, Outcome: contract.Outcome{
		Namespace: change.Namespace, ID: "steps-" + digest(ids), DecisionID: change.Work[0].ID, Cost: usage.Cost, Tokens: usage.Tokens, LatencyMS: usage.LatencyMS,
	}})
	return ignoreRefusal(err)
}
