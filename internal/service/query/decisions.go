package query

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// pageAgents ends a page early, since a decision can list a thousand agents.
const pageAgents = 20_000

// Decision returns a past decision with its outcomes.
func (r *Reader) Decision(_ context.Context, namespace, id string) (contract.Record, error) {
	e, err := r.jobs.Decision(contract.NamespaceOf(namespace), id)
	if err != nil {
		return contract.Record{}, err
	}
	record, err := r.record(e)
	record.Explanation = explain.Sentences(record)
	failed := slices.ContainsFunc(record.Outcomes, func(o contract.Report) bool { return o.Verdict != contract.VerdictSuccess })
	if err == nil && (e.Attempts > 1 || failed) {
		record.NextAttempt, err = r.history.NextAttempt(e)
	}
	return record, err
}

// Decisions returns a page of past decisions, the newest first.
func (r *Reader) Decisions(_ context.Context, q contract.DecisionQuery) (page contract.DecisionPage, err error) {
	if err := q.Validate(); err != nil {
		return page, err
	}
	q.Namespace, q.Skill, q.TraceID = contract.NamespaceOf(q.Namespace), contract.CleanSkill(q.Skill), strings.ToLower(q.TraceID)
	page.Decisions = []contract.Record{}
	agents, full := 0, false
	page.Next, err = r.history.Search(q, func(e *history.Entry) (bool, error) {
		record, err := r.record(e)
		switch {
		case !matches(q, record):
		case len(page.Decisions) == cmp.Or(q.Limit, contract.DefaultPage) || agents > pageAgents:
			full = true // only now is it known that the next page has a decision
		default:
			page.Decisions, agents = append(page.Decisions, record), agents+len(e.Candidates)+len(e.Ineligible)+len(e.Specialists)
		}
		return full, err
	})
	if full {
		page.Next = page.Decisions[len(page.Decisions)-1].ID
	}
	return page, err
}

// matches applies the filters on outcomes to one outcome at a time, so that one
// agent's outage and another's failure do not add up to a match.
func matches(q contract.DecisionQuery, r contract.Record) bool {
	redirected := r.Reason == contract.LearnedTriage && r.Proposed != ""
	switch {
	case q.Skill != "" && r.Skill != q.Skill, q.TraceID != "" && r.TraceID != q.TraceID, !inSpan(q, r.Time),
		q.From != "" && r.From != q.From, q.Redirected && !redirected, q.Reviewed != nil && *q.Reviewed != (r.Review != nil):
		return false
	case !asksForFinding(q) && !q.Retracted && (q.Agent == "" || r.Chosen() == q.Agent):
		return true
	}
	return slices.ContainsFunc(r.Outcomes, func(o contract.Report) bool { return matchesOutcome(q, o) })
}

func asksForFinding(q contract.DecisionQuery) bool {
	return q.Verdict != "" || q.Cause != "" || q.BetterAgent != "" || q.Failed
}

func inSpan(q contract.DecisionQuery, t time.Time) bool {
	return !t.Before(q.Since.Value()) && (q.Until == "" || !t.After(q.Until.Value()))
}

func matchesOutcome(q contract.DecisionQuery, o contract.Report) bool {
	counts := !asksForFinding(q) || !o.Retracted && !o.Replaced
	if q.Retracted {
		counts = o.Retracted
	}
	if q.Failed && (o.Score == nil || *o.Score >= contract.PassMark) || asksForFinding(q) && q.Verdict == "" && o.Verdict == contract.VerdictPossible {
		return false
	}
	return counts && cmp.Or(q.BetterAgent, o.BetterAgent) == o.BetterAgent &&
		cmp.Or(q.Agent, o.Agent) == o.Agent && cmp.Or(q.Verdict, o.Verdict) == o.Verdict && cmp.Or(q.Cause, o.Cause) == o.Cause
}

func (r *Reader) record(e *history.Entry) (contract.Record, error) {
	j, err := r.jobs.Load(e)
	record := contract.Record{
		Decision: e.Decision, Text: e.Text, Outcomes: []contract.Report{}, Judging: r.history.Judging(e.Namespace, e.ID), State: r.jobs.State(j),
	}
	usage := j.Usage(j.Worker())
	record.Cost, record.Tokens, record.LatencyMS = usage.Cost, usage.Tokens, usage.LatencyMS
	record.Reviewable = e.From != "" && j.AmongSpecialists() && j.Receiver() != "" && (j.Reading != nil && j.Reading.Step != "" || len(j.Derived()) > 0)
	if read := j.Reading; read != nil {
		if record.Version, record.Review = read.Version, read.Review; read.WrongTurn != nil {
			record.Outcomes = append(record.Outcomes, contract.Report{
				ID: contract.WrongTurnID(e.ID), Time: e.Time, Agent: j.Receiver(), Status: contract.Passed, Source: contract.FromProgram, Finding: *read.WrongTurn,
			})
		}
	}
	for _, entry := range j.Reports {
		if entry.Outcome.HasFinding() {
			record.Outcomes = append(record.Outcomes, reportOf(entry))
		}
	}
	return record, err
}

func reportOf(entry ledger.Entry) contract.Report {
	o, given := entry.Outcome, entry.At()
	if o.Supersedes != nil { // its place in the log is that of the earlier verdict
		given = time.Unix(0, entry.Arrived()).UTC()
	}
	return contract.Report{
		ID: o.ID, Time: given, Agent: o.Agent, Score: o.Score, Status: o.Status, Cost: o.Cost, Tokens: o.Tokens, LatencyMS: o.LatencyMS,
		Learned: o.Learned && !entry.Replaced, Retracted: entry.Retracted, Source: cmp.Or(o.Source, contract.FromProgram), Replaced: entry.Replaced,
		Finding: contract.Finding(o.Finding),
	}
}
