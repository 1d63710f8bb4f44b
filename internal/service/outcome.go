package service

import (
	"context"
	"time"

	"github.com/google/uuid"

	"cadmas/internal/contract"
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
}

// Outcome learns how work went. It returns once the outcome is synced to disk.
func (s *Service) Outcome(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	if err := o.Validate(); err != nil {
		return contract.Receipt{}, err
	}
	if o.OccurredAt.Value().After(s.ledger.Now().Add(clockSkew)) {
		return contract.Receipt{}, contract.InvalidField.Errorf("occurred_at is in the future; check its time zone, or leave it out")
	}
	if len(o.Specialists) > 0 && !s.settings.StoreText {
		return contract.Receipt{}, contract.InvalidField.Errorf("specialists would teach triage the words of the task, and store_text is off; turn it on, or leave them out")
	}
	o.Namespace = namespaceOf(o.Namespace)
	receipt, err := s.take(ctx, report{Outcome: o})
	if contract.DecisionNotFound.Is(err) {
		return s.peers.hold(ctx, pending.Outcome{Outcome: o, LearningOff: !s.learning(o.Namespace)}, err)
	}
	return receipt, err
}

// take is the one pass that every outcome makes. A result makes it twice: as
// far as its judge's queue, and then with its score.
func (s *Service) take(ctx context.Context, r report) (receipt contract.Receipt, err error) {
	defer s.metrics.Took("outcome", time.Now())

	// Find what it is about (subject.go).
	about, unlock, err := s.subjectOf(ctx, r)
	if err != nil {
		return receipt, err
	}
	defer unlock()

	// Drop what was reported before (repeat.go).
	credits, repeat, err := s.dropRepeats(ctx, r, about)
	switch {
	case err != nil:
		return receipt, err
	case len(credits) == 0:
		receipt = repeat
	case r.Result != nil:
		// Have it judged (judge.go).
		return s.submit(ctx, r, credits, unlock)
	default:
		// Assess, append and announce it (learn.go).
		if receipt, err = s.learn(ctx, r, credits); err != nil {
			return receipt, err
		}
	}

	// Learn from the handoffs that led to the work (detour.go). A repeat does so
	// too, in case a crash came between the commits.
	unlock()
	if receipt.ID == "" {
		return receipt, nil
	}
	return receipt, s.followPaths(ctx, r, receipt.ID, about)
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
		return "result-" + digest(o)
	}
	return "outcome-" + digest(o)
}
