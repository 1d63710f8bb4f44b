// Package job joins a decision with what was reported about it. A job is one
// agent's work on one request: it has one decision, and counts once however many
// turns it takes.
package job

import (
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// Job is a decision and its reports, in the order of their arrival.
type Job struct {
	*history.Entry
	Reports []ledger.Entry
	// Reading is nil unless the job is part of a conversation that has been read.
	Reading *history.Reading
}

// counted returns the reports that were neither taken back nor replaced.
func (j Job) counted() (reports []*event.Outcome) {
	for _, e := range j.Reports {
		if !e.Retracted && !e.Replaced {
			reports = append(reports, e.Outcome)
		}
	}
	return reports
}

// Has reports whether one of the reports that count has one of these statuses.
func (j Job) Has(statuses ...contract.Status) bool {
	return slices.ContainsFunc(j.counted(), func(o *event.Outcome) bool { return slices.Contains(statuses, o.Status) })
}

// Verdict returns the outcome that closed the job, or nil. An outage closes none.
func (j Job) Verdict() *event.Outcome {
	for _, o := range j.counted() {
		if !o.Interim && o.Status != contract.Unavailable {
			return o
		}
	}
	return nil
}

// WrongTurn returns the finding that the sender chose wrongly, or may have, or nil.
func (j Job) WrongTurn() *contract.Finding {
	if j.Reading != nil && j.Reading.WrongTurn != nil {
		return j.Reading.WrongTurn
	}
	for _, o := range j.counted() { // as format 1 stored it
		if o.Cause == contract.CauseWrongSpecialist {
			return new(contract.Finding(o.Finding))
		}
	}
	return nil
}

// Derived returns the outcomes in which format 1 kept the job's wrong turn and lesson.
func (j Job) Derived() (derived []event.Event) {
	for _, e := range j.Reports {
		if !e.Retracted && e.Outcome.Because != "" && e.Outcome.Score == nil {
			derived = append(derived, e.Event)
		}
	}
	return derived
}

// IsFollowUp reports whether the decision only sent a further message to an agent that was at work.
func (j Job) IsFollowUp() bool {
	return j.Reading != nil && j.Reading.Step == "" && j.AmongSpecialists()
}

// Receiver returns whom the request went to. A specialist that resolved it in another's place did not receive it.
func (j Job) Receiver() string {
	if j.AmongSpecialists() && j.Agent != nil {
		return j.Chosen()
	}
	return j.Worker()
}

// Worker returns who has the job: the chosen agent, unless a report names a stand-in.
func (j Job) Worker() string {
	for _, o := range slices.Backward(j.counted()) {
		if o.Status != contract.Unavailable && o.Agent != "" && o.Because == "" {
			return o.Agent
		}
	}
	return j.Chosen()
}

// WasDown reports whether an agent was unavailable for this job.
func (j Job) WasDown(agent string) bool {
	return slices.ContainsFunc(j.counted(), func(o *event.Outcome) bool { return o.Status == contract.Unavailable && o.Agent == agent })
}

// IsCandidate reports whether an agent was one of those that could all do the job.
func (j Job) IsCandidate(agent string) bool {
	return slices.ContainsFunc(j.Candidates, func(c contract.Candidate) bool { return c.Agent == agent }) ||
		slices.ContainsFunc(j.Ineligible, func(out contract.Ineligible) bool { return out.Agent == agent })
}

// Delivered reports whether the agent gave a result, good or bad.
func (j Job) Delivered() bool {
	v := j.Verdict()
	return j.Has(contract.Finished) || v != nil && v.Status == ""
}

// Resolved reports whether the agent gave a result that is not known to be bad.
func (j Job) Resolved() bool {
	if v := j.Verdict(); v != nil {
		return v.Status == "" && *v.Score >= contract.PassMark
	}
	return j.Has(contract.Finished)
}
