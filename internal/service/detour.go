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

// findWrongTurns follows each request that an outcome shows to be resolved back
// along its path, and stores the misdelegations on it. It may be repeated.
func (s *Service) findWrongTurns(ctx context.Context, r report, about subject) error {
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
		resolver := cmp.Or(r.Agent, last.Holder())
		for _, turn := range path.WrongTurns(resolver) {
			if err := s.storeWrongTurn(ctx, turn, resolver); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Service) storeWrongTurn(ctx context.Context, turn job.WrongTurn, resolver string) error {
	defer s.locks.lock(lockKey{turn.Namespace, "decision", turn.ID})()
	j, err := s.jobs.Load(turn.Entry)
	if err != nil {
		return err
	}
	r := report{Outcome: contract.Outcome{Namespace: j.Namespace, ID: "detour-" + j.ID, Status: contract.Declined}}
	if j.Holder() == "" || slices.ContainsFunc(j.Reports, func(e ledger.Entry) bool { return e.Outcome.ID == r.ID && e.Retracted }) {
		return nil
	}
	detour := event.Finding{
		Verdict: contract.VerdictMisdelegation, Cause: contract.CauseDetour,
		BetterAgent: turn.Better, Resolver: resolver, WastedCost: turn.WastedCost, WastedMS: turn.WastedMS,
	}
	if closed := j.Verdict(); closed != nil {
		// Where the request should have gone can come to light after the detour did.
		if turn.HandedBack || closed.Cause == contract.CauseDetour && (closed.BetterAgent != "" || turn.Better == "") {
			return nil
		}
		at := slices.IndexFunc(j.Reports, func(e ledger.Entry) bool { return e.Outcome == closed })
		return s.revise(ctx, j.Namespace, []revision{{j.Reports[at], j, detour}})
	}
	credits, err := creditJobs(r, []job.Job{j}, subject{})
	if err != nil {
		return err
	}
	if c := credits[0]; !turn.HandedBack {
		c.Status, c.Score, c.Interim, c.Advice, c.Finding = contract.Passed, nil, false, nil, detour
	}
	_, err = s.learn(ctx, r, credits)
	return err
}
