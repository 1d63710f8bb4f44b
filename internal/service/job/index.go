package job

import (
	"context"
	"log/slog"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

const (
	// lookBack bounds the decisions of a session that are searched for an earlier job.
	lookBack = 64
	// maxConversation bounds the decisions that are read as one conversation.
	maxConversation = 2000
	// A decision reaches the other members of a fleet in milliseconds.
	shareTimeout = time.Second
	sharePoll    = 10 * time.Millisecond
)

// Index records and finds jobs. It is safe for concurrent use.
type Index struct {
	Ledger  *ledger.Ledger
	History *history.History
	Open    *Open
	// Fleet says that other sidecars decide too.
	Fleet bool
	Log   *slog.Logger
}

// Decision returns a past decision, or the problem that there is none.
func (x Index) Decision(namespace, id string) (*history.Entry, error) {
	if err := contract.CheckName("the decision's id", id); err != nil {
		return nil, err
	}
	e, err := x.History.Get(namespace, id)
	if e == nil && err == nil {
		err = contract.DecisionNotFound.Errorf("namespace %q has no decision %q, or it has expired; check the id and the namespace", namespace, id)
	}
	return e, err
}

// Load returns a decision's job as it stands.
func (x Index) Load(e *history.Entry) (Job, error) {
	jobs, err := x.LoadAll(e.Namespace, []*history.Entry{e})
	return jobs[0], err
}

// LoadAll returns a job for each of a namespace's decisions, even with an error.
func (x Index) LoadAll(namespace string, entries []*history.Entry) ([]Job, error) {
	jobs, ids := make([]Job, len(entries)), make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	reports, err := x.Ledger.ByDecisions(namespace, ids)
	for i, e := range entries {
		jobs[i] = Job{Entry: e, Reports: reports[i]}
		if err == nil && (e.Session != "" || e.Root != "" || e.AmongSpecialists()) {
			jobs[i].Reading, err = x.History.Reading(namespace, e.ID)
		}
	}
	return jobs, err
}

// State says how far a job has got.
func (x Index) State(j Job) contract.JobState {
	v := j.Verdict()
	switch {
	case j.NoOutcome || v != nil && v.Status != contract.Passed && v.Source != contract.FromSilence:
		return contract.JobClosed
	case j.Has(contract.Finished) || x.History.Judging(j.Namespace, j.ID) != nil:
		return contract.JobFinished
	case j.Has(contract.Passed):
		return contract.JobPassed
	case j.Reading != nil && (j.Reading.Reported || j.Reading.State == contract.JobPassed):
		return j.Reading.State
	case j.IsFollowUp():
		return contract.JobClosed
	}
	return contract.JobOpen
}

// Decisions returns the latest decisions of a session or a trace, the oldest first.
func (x Index) Decisions(q contract.DecisionQuery) ([]*history.Entry, error) {
	return x.History.Conversation(q, maxConversation)
}

// Conversation returns the latest jobs of a session or a trace, the oldest first.
func (x Index) Conversation(q contract.DecisionQuery) ([]Job, error) {
	entries, err := x.Decisions(q)
	if err != nil {
		return nil, err
	}
	return x.LoadAll(q.Namespace, entries)
}

// Latest returns a session's last job that fits, of those before the decision
// that q.Cursor names. Its Entry is nil if there is none.
func (x Index) Latest(q contract.DecisionQuery, fits func(Job) bool) (found Job, err error) {
	passed := 0
	_, err = x.History.Search(q, func(e *history.Entry) (bool, error) {
		j, err := x.Load(e)
		if passed++; err == nil && fits(j) {
			found = j
		}
		return found.Entry != nil || passed == lookBack, err
	})
	return found, err
}

// Await calls find. In a fleet, it calls it again for a moment while it finds no decision.
func (x Index) Await(ctx context.Context, find func() error) error {
	if !x.Fleet {
		return find()
	}
	ctx, cancel := context.WithTimeout(ctx, shareTimeout)
	defer cancel()
	for {
		err := find()
		if !contract.DecisionNotFound.Is(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(sharePoll):
		}
	}
}
