package learn

import (
	"cmp"
	"context"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// learn assesses the credits of one outcome, appends them to the log in one
// commit, and announces them.
func (l *Learner) learn(ctx context.Context, r report, credits []*credit) (_ contract.Receipt, err error) {
	started := l.Now()
	credits = r.grade.apportion(slices.Clone(credits))
	receipt := contract.Receipt{ID: outcomeID(r.Outcome, decisionsOf(credits)), Score: credits[0].Score, Status: credits[0].Status, Credits: []contract.Credit{}}

	for _, c := range credits {
		if c.job.Entry != nil {
			c.Accounting = l.accountingOf(c)
		}
	}

	events := make([]event.Event, len(credits))
	l.Jobs.Ledger.View(r.Namespace, func(state *fold.State) {
		learning := *l.Rollout.Controls(state).Learning && !r.learningOff
		for i, c := range credits {
			c.ID, c.Learned = receipt.ID, learning && c.Score != nil && !c.isAnothersJob()
			if !c.Interim {
				c.before, c.Finding = l.Beliefs.Of(state, c.Observer, c.Cell), l.assess(state, c)
			}
			events[i] = event.Event{Time: c.occurred(r), Outcome: &c.Outcome}
			err = cmp.Or(err, l.checkLimits(state, c))
		}
	})
	if err != nil {
		return contract.Receipt{}, err
	}

	effects, err := l.Jobs.Ledger.Append(r.Namespace, events...)
	if err != nil {
		return contract.Receipt{}, err
	}
	l.Jobs.Ledger.View(r.Namespace, func(state *fold.State) {
		for i, c := range credits {
			c.after, c.revealed = l.Beliefs.Of(state, c.Observer, c.Cell), effects[i].Changes
		}
	})

	for _, c := range credits {
		if c.Interim && r.OccurredAt != "" {
			started = r.OccurredAt.Value()
		}
		l.announce(ctx, started, r.Namespace, c)
		if !c.Interim && c.plan == nil {
			receipt.Credits = append(receipt.Credits, c.summary())
		}
		l.raiseAlerts(ctx, r.Namespace, c)
		if err := l.reassessAfterChanges(ctx, r.Namespace, c.revealed); err != nil {
			l.Log.Warn("could not assess the failures since a change again", "agent", c.Agent, "error", err)
		}
	}
	return receipt, nil
}

func (l *Learner) checkLimits(state *fold.State, c *credit) error {
	if c.Status != contract.Cancelled && !c.Interim && c.plan == nil && !state.CanTrack(c.Agent) {
		return contract.LimitExceeded.Errorf("agent %q would pass the limit of %d agents a namespace; use another namespace",
			c.Agent, contract.MaxAgents)
	}
	if c.Learned && len(c.Failed) == 0 && c.before.Observations == 0 && !state.Teams.HasCell(&c.Outcome) && l.Jobs.Ledger.Cells() >= contract.MaxCells {
		return contract.LimitExceeded.Errorf("a new agent, skill and context would pass the limit of %d cells; use coarser contexts",
			contract.MaxCells)
	}
	return nil
}
