package service

import (
	"cmp"
	"context"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/event"
	"cadmas/internal/state/ledger"
)

// followPaths follows each request that an outcome shows to be resolved back
// along its path. It stores the wrong turns, and teaches triage the right ones.
// cause is the outcome's id. It may be repeated.
func (s *Service) followPaths(ctx context.Context, r report, cause string, about subject) error {
	if r.Status != contract.Finished && !r.succeeded() || r.Source == contract.FromSilence {
		return nil
	}
	for _, last := range about.jobs {
		// In a conversation, a job that passed its request on did not resolve it.
		if slices.ContainsFunc(about.jobs, last.PassedTo) {
			continue
		}
		var path job.Path
		err := s.peers.await(ctx, func() (err error) {
			path, err = s.jobs.PathTo(last)
			return err
		})
		if err != nil && !contract.DecisionNotFound.Is(err) {
			return err
		}
		for _, turn := range path.Turns(cmp.Or(r.Agent, last.Worker())) {
			if err := s.storeTurn(ctx, r, cause, turn); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) storeTurn(ctx context.Context, r report, cause string, turn job.Turn) (err error) {
	if turn.Cause == "" && turn.Features == nil {
		return nil
	}
	defer s.locks.lock(lockKey{turn.Namespace, "decision", turn.ID})()
	if turn.Job, err = s.jobs.Load(turn.Entry); err != nil {
		return err
	}
	if err := s.storeLabel(r, cause, turn); err != nil || turn.Cause == "" {
		return err
	}
	return s.storeWrongTurn(ctx, r, cause, turn)
}

func (s *Service) storeWrongTurn(ctx context.Context, r report, cause string, turn job.Turn) error {
	j, closed := turn.Job, turn.Verdict()
	if slices.ContainsFunc(j.Reports, func(e ledger.Entry) bool { return e.Retracted && e.Outcome.Because == cause }) {
		return nil // a retry must not undo a retraction
	}
	finding := event.Finding{
		Verdict: contract.VerdictMisdelegation, Cause: turn.Cause,
		BetterAgent: turn.Right, Resolver: turn.Resolver, WastedCost: turn.WastedCost, WastedMS: turn.WastedMS,
	}
	known := j.Detour()
	switch {
	case turn.Cause == contract.CauseHandedBack && closed != nil && known == nil:
		return nil
	case known != nil && (known.Interim || known.BetterAgent != "" || turn.Right == ""):
		return nil
	case closed != nil && closed.Agent == turn.Agent:
		// The job was cancelled or declined, or it is only now known where it belonged.
		at := slices.IndexFunc(j.Reports, func(e ledger.Entry) bool { return e.Outcome == closed })
		return s.revise(ctx, j.Namespace, []revision{{j.Reports[at], j, finding}})
	}
	derived := report{
		Outcome:     contract.Outcome{Namespace: j.Namespace, ID: "detour-" + j.ID, Agent: turn.Agent, Status: contract.Declined},
		learningOff: r.learningOff,
	}
	credits, err := creditJobs(derived, []job.Job{j}, subject{})
	if err != nil {
		return err
	}
	c := credits[0]
	if c.Because = cause; turn.Cause == contract.CauseDetour {
		// If the resolver did the work under this same decision, the verdict on it is the resolver's.
		c.Status, c.Score, c.Interim, c.Advice, c.Finding = contract.Passed, nil, j.Worker() != turn.Agent, nil, finding
	}
	_, err = s.learn(ctx, derived, credits)
	return err
}

// derivedFrom returns the detours and labels that were stored because of an outcome.
func (s *Service) derivedFrom(e ledger.Entry) (derived []ledger.Entry) {
	for _, id := range e.Outcome.Decisions {
		d, err := s.jobs.Decision(e.Namespace, id)
		if err != nil {
			continue // it has expired, and its path with it
		}
		last, _ := s.jobs.Load(d)
		path, _ := s.jobs.PathTo(last)
		for _, j := range path {
			derived = append(derived, slices.DeleteFunc(j.Reports, func(other ledger.Entry) bool { return other.Outcome.Because != e.Outcome.ID })...)
		}
	}
	return derived
}
