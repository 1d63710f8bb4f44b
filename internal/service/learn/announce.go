package learn

import (
	"context"
	"fmt"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/service/notify"
)

// announce makes a stored outcome known to searches, traces, metrics and subscribers.
func (l *Learner) announce(ctx context.Context, started time.Time, namespace string, c *credit) {
	l.Jobs.Note(namespace, &c.Outcome)
	switch {
	case !c.HasFinding() && c.job.Entry == nil: // it was taught from a log
	case !c.HasFinding():
		if c.Late != nil && c.Late.Earlier.Cost == nil {
			l.Metrics.Work(namespace, c.Agent, nil, c.Cost)
		}
		if c.job.Reading == nil || !c.job.Reading.Reported { // or its steps have a span
			l.Spans.Progress(ctx, started, c.traced())
		}
	case c.plan != nil:
		l.Spans.TeamOutcome(ctx, c.plan, c.traced())
	case !c.outranked:
		l.Spans.Outcome(ctx, started, namespace, c.traced())
		l.Metrics.Verdict(namespace, c.Agent, contract.Finding(c.Finding))
		if !c.Hindsight {
			l.countWork(namespace, c)
			l.Hub.Outcome(notify.Stored{Namespace: namespace, Outcome: c.Outcome, Credit: c.summary()})
		}
	}
}

// countWork counts each job once in the metrics, by its first verdict.
func (l *Learner) countWork(namespace string, c *credit) {
	score := c.Score
	if len(c.Failed) > 0 {
		score = nil
	}
	if c.job.Entry == nil || c.job.Verdict() == nil {
		l.Metrics.Work(namespace, c.Agent, score, c.TotalUsage().Cost)
	}
}

// raiseAlerts follows an outcome: it tells of the changes that it revealed, once
// for each skill, and runs the guard.
func (l *Learner) raiseAlerts(ctx context.Context, namespace string, c *credit) {
	for i, change := range c.revealed {
		// Silent jobs come in batches, which say nothing of when they went well.
		if i > 0 && change.Skill == c.revealed[i-1].Skill || c.Source == contract.FromSilence {
			continue
		}
		a := contract.Alert{Namespace: namespace, Kind: contract.AlertWorse, Agent: c.Agent, Skill: change.Skill, Context: change.Context.Labels()}
		way := "worse"
		if change.Rose {
			a.Kind, way = contract.AlertBetter, "better"
		}
		a.Message = fmt.Sprintf("%s has got %s at %s (%s).", c.Agent, way, a.Skill, explain.Context(a.Context))
		l.Hub.Alert(ctx, a)
	}
	if c.Accounting != nil && c.Accounting.Assignment != nil && c.Score != nil {
		if err := l.Rollout.Guard(ctx, namespace); err != nil {
			l.Log.Error("the routed group is worse, but the guard could not pull the brake", "namespace", namespace, "error", err)
		}
	}
}
