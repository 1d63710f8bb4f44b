package learn

import (
	"cmp"
	"context"
	"math"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/ledger"
)

// maxRevisions bounds the outcomes that one change has assessed again, and the
// revisions in one commit.
const maxRevisions = 500

// revision is a new finding on a stored outcome.
type revision struct {
	stored  ledger.Entry
	job     job.Job
	finding event.Finding
}

// reassessAfterChanges assesses again the failures since an agent was found to
// have got worse. A policy picks whom it believes best, so only now can they be
// told from bad luck.
func (l *Learner) reassessAfterChanges(ctx context.Context, namespace string, changes []core.Change) error {
	drops := slices.DeleteFunc(slices.Clone(changes), func(c core.Change) bool { return c.Rose })
	if len(drops) == 0 {
		return nil
	}
	entries, err := l.Jobs.Ledger.SinceChanges(namespace, drops)
	if err != nil {
		return err
	}
	// Only a failure for which nobody was blamed, and which was no deliberate risk, is in doubt.
	entries = slices.DeleteFunc(entries, func(e ledger.Entry) bool {
		return len(e.Outcome.Failed) > 0 || e.Outcome.Verdict != contract.VerdictFailure && e.Outcome.Verdict != contract.VerdictHard
	})
	revisions := l.reassess(namespace, entries[max(0, len(entries)-maxRevisions):])
	return l.revise(ctx, namespace, slices.DeleteFunc(revisions, func(r revision) bool { return r.finding.Verdict != contract.VerdictMisdelegation }))
}

// reassessAfterRetraction assesses again the misdelegations whose comparison of
// two agents rested on outcomes that were taken back. Beliefs must show that.
func (l *Learner) reassessAfterRetraction(ctx context.Context, namespace string, since int64, agents []string) error {
	var doubtful []ledger.Entry
	err := l.Jobs.Ledger.Outcomes(namespace, since, math.MaxInt64-1, func(e ledger.Entry) error {
		if o := e.Outcome; o.Probability > 0 && !e.Retracted && (slices.Contains(agents, o.Agent) || slices.Contains(agents, o.BetterAgent)) {
			doubtful = append(doubtful, e)
		}
		return nil
	})
	for some := range slices.Chunk(doubtful, maxRevisions) {
		err = cmp.Or(err, l.revise(ctx, namespace, l.reassess(namespace, some)))
	}
	return err
}

// reassess returns the findings that today's evidence gives. It passes over an
// outcome whose decision is gone, since who else was eligible is not known.
func (l *Learner) reassess(namespace string, entries []ledger.Entry) (revisions []revision) {
	for _, e := range entries {
		c := &credit{Outcome: *e.Outcome}
		if len(c.Decisions) > 0 {
			d, err := l.Jobs.Decision(namespace, c.Decisions[len(c.Decisions)-1])
			if err == nil {
				c.job, err = l.Jobs.Load(d)
			}
			if err != nil {
				continue
			}
		}
		l.Jobs.Ledger.View(namespace, func(state *fold.State) { c.Finding = l.assess(state, c) })
		c.Hindsight = true
		revisions = append(revisions, revision{e, c.job, c.Finding})
	}
	return revisions
}

// revise stores new findings, and announces those that say something new.
func (l *Learner) revise(ctx context.Context, namespace string, revisions []revision) error {
	if len(revisions) == 0 {
		return nil
	}
	events := make([]event.Event, len(revisions))
	for i, r := range revisions {
		o := r.stored.Outcome
		r.finding.Hindsight = true
		events[i].Hindsight = &event.Hindsight{ID: o.ID, Cell: o.Cell, Time: r.stored.Time, Source: o.Source, Was: o.Verdict, Finding: r.finding}
	}
	if _, err := l.Jobs.Ledger.Append(namespace, events...); err != nil {
		return err
	}
	// The caller reported something else, so these spans are not its children.
	ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{})
	for i, r := range revisions {
		c := &credit{Outcome: *r.stored.Outcome, job: r.job}
		was := c.Finding
		if c.Finding = events[i].Hindsight.Finding; c.Verdict != was.Verdict {
			l.announce(ctx, l.Now(), namespace, c)
		} else if c.Cause != was.Cause || c.BetterAgent != was.BetterAgent {
			l.Spans.Outcome(ctx, l.Now(), namespace, c.traced()) // it has been counted
		}
	}
	return nil
}
