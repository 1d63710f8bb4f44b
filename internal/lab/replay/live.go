package replay

import (
	"context"

	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/report"
)

// Drive plays one episode through a running sidecar, which does its own
// tagging. It returns the figures and each task's decision.
func (s *Set) Drive(ctx context.Context, player episode.Player, seed uint64) (episode.Comparison, []report.Decision, error) {
	var (
		tasks     = s.order(seed)
		decisions []report.Decision
		policy    string
		degraded  int
	)
	player.Observe = func(o episode.Observation) {
		tasks[o.Index].cell, policy = cellOf(o.Decision), o.Decision.Policy
		decisions = append(decisions, report.Decision{Task: tasks[o.Index].ID, ID: o.Decision.ID})
		if o.Decision.Degraded {
			degraded++
		}
	}
	moves, err := player.Play(ctx, s.Episode(seed))
	if err != nil {
		return episode.Comparison{}, nil, err
	}
	s.noteDegraded(degraded)

	e := s.Episode(seed) // again, now that the contexts are known
	round := episode.Benchmarks(e)
	round.Contenders = []episode.Result{episode.Score(e, moves)}
	c := s.Case(1, episode.Contender{Name: policy})
	return episode.Comparison{Case: c, Tasks: len(e.Steps), Team: len(e.Team), Rounds: []episode.Round{round}}, decisions, nil
}
