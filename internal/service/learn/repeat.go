package learn

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/event"
	"cadmas/internal/state/ledger"
)

// dropRepeats returns a credit for each agent and cell that an outcome is new
// to. If there is none, the receipt says whether it was stored before.
//
// A report on several jobs passes over those that are closed to it. It is
// refused only if it contradicts one and has nothing to say of any other.
func (l *Learner) dropRepeats(ctx context.Context, r report, about subject) (credits []*credit, repeat contract.Receipt, err error) {
	repeat = contract.Receipt{Score: r.Value(), Status: r.Status, Credits: []contract.Credit{}}
	if earlier, err := l.storedUnderID(r, about.named); earlier != nil || err != nil {
		return nil, receiptOfRepeat(earlier), err
	}
	if r.Task != nil {
		return []*credit{l.creditAlone(ctx, r)}, repeat, nil
	}
	var fresh []job.Job
	var conflict error
	for _, j := range about.jobs {
		switch earlier, same := closedBy(r, j); {
		case earlier == nil:
			fresh = append(fresh, j)
		case same:
			repeat = receiptOfRepeat(earlier)
		case r.DecisionID != "" || r.DecisionIDs != nil || earlier.Status == "":
			conflict = contract.OutcomeConflict.Errorf("decision %s already has outcome %q, %s; retract that one first", j.ID, earlier.ID, describe(earlier))
		}
	}
	if len(fresh) == 0 && !repeat.Duplicate {
		return nil, repeat, conflict
	}
	credits, err = creditJobs(r, fresh, about)
	return credits, repeat, err
}

func receiptOfRepeat(earlier *event.Outcome) contract.Receipt {
	if earlier == nil {
		return contract.Receipt{}
	}
	return contract.Receipt{ID: earlier.ID, Duplicate: true, Score: earlier.Score, Status: earlier.Status, Credits: []contract.Credit{}}
}

// storedUnderID returns the stored outcome with the report's id, if any. It is a
// conflict if that one says something else.
func (l *Learner) storedUnderID(r report, decisions []string) (*event.Outcome, error) {
	id, isResult := r.ID, r.Result != nil || r.grade != nil
	if isResult {
		id = outcomeID(r.Outcome, decisions)
	}
	if id == "" {
		return nil, nil
	}
	stored, err := l.Jobs.Ledger.ByID(r.Namespace, id)
	if isResult {
		// A score is retracted because its judge was wrong, so a result that is sent anew is judged anew.
		stored = slices.DeleteFunc(stored, func(e ledger.Entry) bool {
			return e.Retracted && (r.accepted.IsZero() || e.Arrived() < r.accepted.UnixNano())
		})
	}
	if len(stored) == 0 || err != nil {
		return nil, err
	}
	for _, e := range stored {
		o := e.Outcome
		scored := isResult && o.Status == "" && !o.Interim && (r.Agent == "" || r.Agent == o.Agent)
		if (scored || saysTheSame(r, o)) && isAbout(r, decisions, o) {
			return o, nil
		}
	}
	return nil, contract.OutcomeConflict.Errorf("id %q belongs to another outcome, %s; use a new id", id, describe(stored[0].Outcome))
}

// isAbout reports whether a report and a stored outcome can be about the same
// work. A client that is told that a decision is gone resends its outcome
// standing alone, so one with a decision can match one without.
func isAbout(r report, decisions []string, stored *event.Outcome) bool {
	switch {
	case r.Task != nil && stored.Task != "":
		return contract.Digest(r.Task) == stored.Task
	case r.Task == nil && stored.Task == "":
		return slices.ContainsFunc(decisions, func(id string) bool { return slices.Contains(stored.Decisions, id) })
	}
	return true
}

// closedBy returns the stored verdict that leaves a job no room for a report,
// and whether the two say the same. Scores from different sources stand side by
// side, and the ledger counts the highest source's.
func closedBy(r report, j job.Job) (earlier *event.Outcome, same bool) {
	if r.Interim() {
		return nil, false
	}
	outage, agent := r.Status == contract.Unavailable, cmp.Or(r.Agent, j.Worker())
	for _, e := range j.Reports {
		o := e.Outcome
		switch {
		case o.Interim, o.Source == contract.FromSilence && r.Source != o.Source, o.Status == "" && r.Status == "" && o.Source != r.source():
		case saysTheSame(r, o) && (!outage || o.Agent == agent) && (!e.Retracted || r.ID == ""):
			return o, true // a retry must not undo a retraction; a new id shows that it is no retry
		case o.Status == contract.Unavailable, outage && o.Agent != agent:
			// An outage leaves the job open, and may be reported after another agent took over.
		case !r.accepted.IsZero() && e.Arrived() > r.accepted.UnixNano():
			// It came in while the report waited, so the ledger lets the report win.
		case !e.Retracted:
			earlier = o
		}
	}
	return earlier, false
}

// source returns the report's source as the log spells it.
func (r report) source() contract.Source {
	switch {
	case r.Result != nil || r.grade != nil:
		return contract.FromJudge
	case r.Source == contract.FromProgram:
		return ""
	}
	return r.Source
}

func saysTheSame(r report, stored *event.Outcome) bool {
	score := r.Value()
	sameScore := score == stored.Score || score != nil && stored.Score != nil && *score == *stored.Score
	return r.Result == nil && sameScore && r.Status == stored.Status && (r.Agent == "" || r.Agent == stored.Agent)
}

func describe(o *event.Outcome) string {
	switch {
	case o.Status != "":
		return fmt.Sprintf("%s for %q", o.Status, o.Agent)
	case o.Score == nil:
		return fmt.Sprintf("the cost of %q", o.Agent)
	}
	return fmt.Sprintf("a score of %v for %q", *o.Score, o.Agent)
}
