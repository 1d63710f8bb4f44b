package learn

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/service/pending"
)

// clockSkew is how far ahead a caller's clock may be.
const clockSkew = 5 * time.Minute

// report is a valid outcome on its way into the log.
type report struct {
	contract.Outcome
	// accepted is when it came in, if it has since waited for a decision or a
	// judge. learningOff says that its namespace was not learning then.
	accepted    time.Time
	learningOff bool
	// grade is set once one of the sidecar's judges has turned a result into a score.
	grade *grade
	// original is set if masking changed a result or its task.
	original *judging.Original
	// implied says that the sidecar made the outcome from what it had been told.
	implied bool
}

// Outcome learns how work went. It returns once the outcome is synced to disk.
func (l *Learner) Outcome(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	if o.OccurredAt.Value().After(l.Jobs.Ledger.Now().Add(clockSkew)) {
		if o.Task != nil {
			return contract.Receipt{}, contract.InvalidField.Errorf("occurred_at is in the future; check its time zone, or leave it out")
		}
		o.OccurredAt = "" // the caller's clock is ahead, and the decision dates the work well enough
	}
	if len(o.Specialists) > 0 && !l.Privacy.Keeps(o.Task) {
		return contract.Receipt{}, contract.InvalidField.Errorf("specialists would teach triage the words of the task, which store_text or store_agent_text forbids; turn that on, or leave them out")
	}
	o, original := l.Privacy.Outcome(o)
	if o.IsTaught() {
		return l.teach(ctx, o)
	}
	receipt, err := l.take(ctx, report{Outcome: o, original: original})
	if !l.Jobs.Fleet || !contract.DecisionNotFound.Is(err) {
		return receipt, err
	}
	if isFeedback(o) {
		// Its conversation may be on its way from another sidecar.
		receipt = contract.Receipt{ID: cmp.Or(o.ID, uuid.NewString()), Pending: true, Score: o.Value(), Credits: []contract.Credit{}}
		return receipt, l.keepFeedback(report{Outcome: o}, receipt.ID)
	}
	return l.hold(ctx, pending.Outcome{Outcome: o, Original: original, LearningOff: !l.Rollout.Learning(o.Namespace)}, err)
}

// take is the one pass that every outcome makes. A result makes it twice: as
// far as its judge's queue, and then with its score.
func (l *Learner) take(ctx context.Context, r report) (receipt contract.Receipt, err error) {
	defer l.Metrics.Took("outcome", time.Now())

	// Find what it is about (subject.go).
	about, unlock, err := l.subjectOf(ctx, r)
	if err != nil {
		return receipt, err
	}
	defer unlock()

	// Drop what was reported before (repeat.go).
	credits, repeat, err := l.dropRepeats(ctx, r, about)
	switch {
	case err != nil:
		return receipt, err
	case len(credits) == 0:
		receipt = repeat
	case r.Result != nil:
		// Have it judged (judge.go).
		return l.submit(ctx, r, credits, unlock)
	default:
		// Assess, append and announce it (append.go).
		if receipt, err = l.learn(ctx, r, credits); err != nil {
			return receipt, err
		}
	}

	// See what it shows of its conversation (feedback.go and handback.go).
	// A repeat does so too, in case a crash came between the commits.
	if unlock(); r.implied {
		return receipt, nil
	}
	l.countSilence(ctx, credits) // silence.go
	if isFeedback(r.Outcome) && r.grade == nil && !receipt.Duplicate && (l.Jobs.Fleet || about.watched) {
		receipt.ID = cmp.Or(receipt.ID, outcomeID(r.Outcome, about.named))
		err = l.keepFeedback(r, receipt.ID)
	}
	return receipt, cmp.Or(err, l.findHandBacks(ctx, r, about), l.readAfter(ctx, r, about))
}

// succeeded reports whether the outcome has a score that is a success.
func (r report) succeeded() bool { return r.Value() != nil && *r.Value() >= contract.PassMark }

// outcomeID gives a retried verdict the same id, since it might not be known as
// a retry: it may wait for its judge, or reach another sidecar of a fleet.
// Interim reports add up, and an outcome that stands alone may well recur.
func outcomeID(o contract.Outcome, decisions []string) string {
	o.Wait = false
	switch {
	case o.ID != "":
		return o.ID
	case o.Task != nil || o.Interim():
		return uuid.Must(uuid.NewV7()).String()
	case o.Session != "" || o.TraceID != "":
		o.DecisionIDs = decisions // the same words can be about other jobs later
	}
	if o.Result != nil {
		return "result-" + contract.Digest(o)
	}
	return "outcome-" + contract.Digest(o)
}
