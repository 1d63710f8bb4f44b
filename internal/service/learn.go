package service

import (
	"cmp"
	"context"
	"slices"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// learn assesses the credits of one outcome, appends them to the log in one
// commit, and announces them.
func (s *Service) learn(ctx context.Context, r report, credits []*credit) (_ contract.Receipt, err error) {
	started := s.now()
	credits = r.grade.apportion(slices.Clone(credits))
	receipt := contract.Receipt{ID: outcomeID(r.Outcome, decisionsOf(credits)), Score: credits[0].Score, Status: credits[0].Status, Credits: []contract.Credit{}}

	for _, c := range credits {
		if c.job.Entry != nil {
			c.Accounting = s.accountingOf(c)
		}
	}

	events := make([]event.Event, len(credits))
	s.ledger.View(r.Namespace, func(state *fold.State) {
		learning := *s.controls(state).Learning && !r.learningOff
		for i, c := range credits {
			c.ID, c.Learned = receipt.ID, learning && c.Score != nil && !c.isAnothersJob()
			if !c.Interim {
				c.before, c.Finding = s.belief(state, c.Observer, c.Cell), s.assess(state, c)
			}
			events[i] = event.Event{Time: c.occurred(r), Outcome: &c.Outcome}
			err = cmp.Or(err, s.checkLimits(state, c))
		}
	})
	if err != nil {
		return contract.Receipt{}, err
	}

	effects, err := s.ledger.Append(r.Namespace, events...)
	if err != nil {
		return contract.Receipt{}, err
	}
	s.ledger.View(r.Namespace, func(state *fold.State) {
		for i, c := range credits {
			c.after, c.revealed = s.belief(state, c.Observer, c.Cell), effects[i].Changes
		}
	})

	for _, c := range credits {
		if c.Interim && r.OccurredAt != "" {
			started = r.OccurredAt.Value()
		}
		s.announce(ctx, started, r.Namespace, c)
		if !c.Interim && c.plan == nil {
			receipt.Credits = append(receipt.Credits, c.summary())
		}
		s.raiseAlerts(ctx, r.Namespace, c)
		if err := s.reviewAfterChanges(ctx, r.Namespace, c.revealed); err != nil {
			s.log.Warn("could not assess the failures since a change again", "agent", c.Agent, "error", err)
		}
	}
	return receipt, nil
}

func (s *Service) learning(namespace string) (on bool) {
	s.ledger.View(namespace, func(state *fold.State) { on = *s.controls(state).Learning })
	return on
}

func (s *Service) checkLimits(state *fold.State, c *credit) error {
	if c.Status != contract.Cancelled && !c.Interim && c.plan == nil && !state.CanTrack(c.Agent) {
		return contract.LimitExceeded.Errorf("agent %q would pass the limit of %d agents a namespace; use another namespace",
			c.Agent, contract.MaxAgents)
	}
	if c.Learned && len(c.Failed) == 0 && c.before.Observations == 0 && !state.Teams.HasCell(&c.Outcome) && s.ledger.Cells() >= contract.MaxCells {
		return contract.LimitExceeded.Errorf("a new agent, skill and context would pass the limit of %d cells; use coarser contexts",
			contract.MaxCells)
	}
	return nil
}

// announce makes a stored outcome known to searches, traces, metrics and subscribers.
func (s *Service) announce(ctx context.Context, started time.Time, namespace string, c *credit) {
	s.index(namespace, &c.Outcome)
	switch {
	case !c.HasFinding() && c.job.Entry == nil: // it was taught from a log
	case !c.HasFinding():
		if c.Late != nil && c.Late.Earlier.Cost == nil {
			s.metrics.Work(namespace, c.Agent, nil, c.Cost)
		}
		s.traceProgress(ctx, started, namespace, c)
	case c.plan != nil:
		s.traceTeamOutcome(ctx, c.plan, c)
	case !c.outranked:
		s.traceOutcome(ctx, started, namespace, c)
		s.metrics.Verdict(namespace, c.Agent, contract.Finding(c.Finding))
		if !c.Hindsight {
			s.countWork(namespace, c)
			s.subscribers.outcome(namespace, c)
		}
	}
}

// countWork counts each job once in the metrics, by its first verdict.
func (s *Service) countWork(namespace string, c *credit) {
	score := c.Score
	if len(c.Failed) > 0 {
		score = nil
	}
	if c.job.Entry == nil || c.job.Verdict() == nil {
		s.metrics.Work(namespace, c.Agent, score, c.TotalUsage().Cost)
	}
}

// index stops waiting for the decisions that an outcome ends, and lets a search
// for its verdict find them.
func (s *Service) index(namespace string, o *event.Outcome) {
	for _, id := range o.Decisions {
		if !o.Interim || o.Status == contract.Passed {
			s.open.close(id)
		}
		if !o.HasFinding() {
			continue
		}
		if err := s.history.Mark(namespace, id, o.Verdict); err != nil {
			s.log.Warn("could not index a verdict", "decision", id, "error", err)
		}
	}
}
