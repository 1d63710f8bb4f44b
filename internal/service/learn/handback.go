package learn

import (
	"cmp"
	"context"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/event"
	"cadmas/internal/state/ledger"
)

// findHandBacks looks behind each job of a pool that an outcome resolves, for a
// peer that had the same request and passed it on. The job was that peer's own.
func (l *Learner) findHandBacks(ctx context.Context, r report, about subject) error {
	if r.Status != contract.Finished && !r.succeeded() {
		return nil
	}
	for _, last := range about.jobs {
		if last.From == "" || last.Session == "" || last.AmongSpecialists() || last.After != "" {
			continue
		}
		resolver := cmp.Or(r.Agent, last.Worker())
		j, err := l.Jobs.Latest(contract.DecisionQuery{Namespace: last.Namespace, Session: last.Session, Cursor: last.ID}, func(j job.Job) bool {
			return j.TextHash == last.TextHash && j.IsCandidate(resolver)
		})
		if err == nil && j.Entry != nil && j.Worker() != resolver && j.Idle(nil) {
			err = l.handBack(ctx, r, j, resolver)
		}
		if err := ignoreRefusal(err); err != nil {
			return err
		}
	}
	return nil
}

// handBack declines a job that was passed on, and names the peer that should have had it.
func (l *Learner) handBack(ctx context.Context, r report, j job.Job, resolver string) (err error) {
	if j.Verdict() == nil {
		declined := contract.Outcome{Namespace: j.Namespace, ID: "handed-back-" + j.ID, DecisionID: j.ID, Status: contract.Declined}
		if _, err := l.take(ctx, report{Outcome: declined, learningOff: r.learningOff, implied: true}); err != nil {
			return err
		}
		if j, err = l.Jobs.Load(j.Entry); err != nil {
			return err
		}
	}
	v := j.Verdict()
	if v == nil || v.Cause != contract.CauseHandedBack || v.BetterAgent != "" {
		return nil
	}
	at := slices.IndexFunc(j.Reports, func(e ledger.Entry) bool { return e.Outcome == v })
	finding := event.Finding{Verdict: v.Verdict, Cause: v.Cause, BetterAgent: resolver, Resolver: resolver}
	return l.revise(ctx, j.Namespace, []revision{{j.Reports[at], j, finding}})
}
