// Package job joins a decision with what was reported about it. A job is one
// agent's work on one request: it has one decision, and counts once however many
// turns it takes.
package job

import (
	"cmp"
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

func (j Job) has(statuses ...contract.Status) bool {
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

// Detour returns the outcome that says that the decision began one, or nil.
func (j Job) Detour() *event.Outcome {
	for _, o := range j.counted() {
		if o.Cause == contract.CauseDetour {
			return o
		}
	}
	return nil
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

// Usage returns what an agent's work on the job has cost and how long it took:
// the figures of its verdict, or else those of its interim reports. Each is nil
// if it was never reported.
func (j Job) Usage(agent string) (cost, latencyMS *float64) {
	cost, latencyMS = j.InterimUsage(agent)
	if v := j.Verdict(); v != nil && v.Agent == agent {
		return cmp.Or(v.Cost, cost), cmp.Or(v.LatencyMS, latencyMS)
	}
	return cost, latencyMS
}

// InterimUsage sums an agent's interim reports.
func (j Job) InterimUsage(agent string) (cost, latencyMS *float64) {
	for _, o := range j.counted() {
		if !o.HasFinding() && o.Agent == agent {
			cost, latencyMS = Sum(cost, o.Cost), Sum(latencyMS, o.LatencyMS)
		}
	}
	return cost, latencyMS
}

// Sum adds two amounts, of which nil is unknown.
func Sum(a, b *float64) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

// delivered reports whether the agent gave a result, good or bad.
func (j Job) delivered() bool {
	v := j.Verdict()
	return j.has(contract.Finished) || v != nil && v.Status == ""
}

// idle reports whether the agent is known to have done no work. next is the
// decision that passed the request on, or nil.
func (j Job) idle(next *history.Entry) bool {
	switch {
	case j.delivered() || j.has(contract.Working):
		return false
	case next != nil && next.SenderWorked != nil:
		return !*next.SenderWorked
	}
	return j.has(contract.Passed, contract.Declined, contract.Cancelled)
}

// follows reports whether a decision passed on the request of an earlier job.
func follows(next *history.Entry, earlier Job) bool {
	if next.Previous != "" {
		return next.Previous == earlier.ID
	}
	return next.From != "" && next.Session == earlier.Session && next.From == earlier.Worker()
}

// WorkedOn returns the jobs of a conversation, given the oldest first, in which an
// agent may have worked. With success it leaves out those that a peer had to redo.
func WorkedOn(conversation []Job, success bool) (jobs []Job) {
	for i, j := range conversation {
		later, worker := conversation[i+1:], j.Worker()
		var next *history.Entry
		if at := slices.IndexFunc(later, func(other Job) bool { return follows(other.Entry, j) }); at >= 0 {
			next = later[at].Entry
		}
		redone := success && slices.ContainsFunc(later, func(other Job) bool {
			return j.TextHash != 0 && other.TextHash == j.TextHash && other.Worker() != worker && j.IsCandidate(other.Worker())
		})
		if worker != "" && !j.NoOutcome && !j.WasDown(worker) && !j.idle(next) && !redone {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// PassedTo reports whether a later job took over this one's request before it was done.
func (j Job) PassedTo(later Job) bool {
	return later.ID > j.ID && !j.delivered() && follows(later.Entry, j)
}
