package job

import (
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// lookBack bounds the decisions of a session that are searched for an earlier job.
const lookBack = 64

// Index finds jobs. It is safe for concurrent use.
type Index struct {
	Ledger  *ledger.Ledger
	History *history.History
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
	reports, err := x.Ledger.ByDecision(e.Namespace, e.ID)
	return Job{e, reports}, err
}

// State says how far a job has got.
func (x Index) State(j Job) contract.JobState {
	v := j.Verdict()
	switch {
	case j.NoOutcome || v != nil && v.Status != contract.Passed:
		return contract.JobClosed
	case j.has(contract.Finished) || x.History.Judging(j.Namespace, j.ID) != nil:
		return contract.JobFinished
	case j.has(contract.Passed):
		return contract.JobPassed
	}
	return contract.JobOpen
}

// Conversation returns the latest decisions of a session or a trace, the oldest first.
func (x Index) Conversation(q contract.DecisionQuery) (entries []*history.Entry, err error) {
	_, err = x.History.Search(q, func(e *history.Entry) (bool, error) {
		entries = append(entries, e)
		return len(entries) == contract.MaxIDs, nil
	})
	slices.Reverse(entries)
	return entries, err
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
