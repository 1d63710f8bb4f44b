package service

import (
	"fmt"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/ledger"
)

// repeatsID reports whether an outcome with this id is stored. It is a conflict
// if that one says something else.
func (s *Service) repeatsID(o contract.Outcome) (bool, error) {
	if o.ID == "" {
		return false, nil
	}
	stored, err := s.ledger.ByID(o.Namespace, o.ID)
	if len(stored) == 0 || err != nil {
		return false, err
	}
	if slices.ContainsFunc(stored, func(e ledger.Entry) bool { return saysTheSame(o, e.Outcome) && isAbout(o, e.Outcome) }) {
		return true, nil
	}
	return false, contract.OutcomeConflict.Errorf("id %q belongs to another outcome, %s; use a new id", o.ID, describe(stored[0].Outcome))
}

// isAbout reports whether a report and a stored outcome can be about the same
// work. A client that is told that a decision is gone resends its outcome
// standing alone, so one with a decision can match one without.
func isAbout(o contract.Outcome, stored *event.Outcome) bool {
	switch {
	case o.Task != nil && stored.Task != "":
		return digest(o.Task) == stored.Task
	case o.Task == nil && stored.Task == "":
		return slices.ContainsFunc(decisionIDs(o), func(id string) bool { return slices.Contains(stored.Decisions, id) })
	}
	return true
}

// repeatsDecision returns the id of a stored outcome that says the same of the
// decision, or a conflict if one says otherwise.
func (s *Service) repeatsDecision(o contract.Outcome, decision, agent string) (string, error) {
	stored, err := s.ledger.ByDecision(o.Namespace, decision)
	if err != nil {
		return "", err
	}
	outage := o.Status == contract.Unavailable
	for _, e := range stored {
		earlier := e.Outcome
		// A retry must not undo a retraction. A new id shows that it is no retry.
		if saysTheSame(o, earlier) && (!outage || earlier.Agent == agent) && (!e.Retracted || o.ID == "") {
			return earlier.ID, nil
		}
		// An outage leaves the decision open, and may be reported after another agent took over.
		if !e.Retracted && !overtook(e, o) && earlier.Status != contract.Unavailable && (!outage || earlier.Agent == agent) {
			err = contract.OutcomeConflict.Errorf("decision %s already has outcome %q, %s; retract that one first",
				decision, earlier.ID, describe(earlier))
		}
	}
	return "", err
}

// overtook reports whether a stored outcome came in while o waited for its
// decision. The ledger then lets the earlier one win.
func overtook(stored ledger.Entry, o contract.Outcome) bool {
	return !o.HeldSince.IsZero() && stored.Arrived() > o.HeldSince.UnixNano()
}

func saysTheSame(o contract.Outcome, stored *event.Outcome) bool {
	score := o.Value()
	sameScore := score == stored.Score || score != nil && stored.Score != nil && *score == *stored.Score
	return sameScore && o.Status == stored.Status && (o.Agent == "" || o.Agent == stored.Agent)
}

func describe(o *event.Outcome) string {
	if o.Status != "" {
		return fmt.Sprintf("%s for %q", o.Status, o.Agent)
	}
	return fmt.Sprintf("a score of %v for %q", *o.Score, o.Agent)
}
