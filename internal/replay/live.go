package replay

import (
	"context"

	"cadmas/internal/report"
	"cadmas/internal/trial"
)

// Drive plays one episode through a running sidecar, which does its own
// tagging. It returns the figures and each task's decision.
func (s *Set) Drive(ctx context.Context, player trial.Player, seed uint64) (trial.Comparison, []report.Decision, error) {
	var (
		tasks     = s.order(seed)
		decisions []report.Decision
		policy    string
		degraded  int
	)
	player.Observe = func(o trial.Observation) {
		tasks[o.Index].cell, policy = cellOf(o.Decision), o.Decision.Policy
		decisions = append(decisions, report.Decision{Task: tasks[o.Index].ID, ID: o.Decision.ID})
		if o.Decision.Degraded {
			degraded++
		}
	}
	moves, err := player.Play(ctx, s.Episode(seed))
	if err != nil {
		return trial.Comparison{}, nil, err
	}
	s.noteDegraded(degraded)

	e := s.Episode(seed) // again, now that the contexts are known
	round := trial.Benchmarks(e)
	round.Contenders = []trial.Result{trial.Score(e, moves)}
	c := s.Case(1, trial.Contender{Name: policy})
	return trial.Comparison{Case: c, Tasks: len(e.Steps), Team: len(e.Team), Rounds: []trial.Round{round}}, decisions, nil
}
