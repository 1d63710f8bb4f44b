package query

import (
	"cmp"
	"context"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/ledger"
)

// StandaloneOutcomes returns a page of the outcomes that have no decision, the newest first.
func (r *Reader) StandaloneOutcomes(_ context.Context, query contract.OutcomeQuery) (page contract.OutcomePage, err error) {
	q := query.Filters()
	if err := q.Validate(); err != nil {
		return page, err
	}
	q.Skill, page.Outcomes = contract.CleanSkill(q.Skill), []contract.StandaloneOutcome{}
	search := ledger.Search{Namespace: contract.NamespaceOf(q.Namespace), Contains: `"task":`, Before: event.Position(q.Cursor), Since: q.Since.Value()}
	var last event.Position
	full := false
	next, err := r.ledger.Search(search, func(e ledger.Entry) bool {
		o, report := e.Outcome, reportOf(e)
		switch {
		case len(o.Decisions) > 0, !o.HasFinding(), cmp.Or(q.Skill, o.Skill) != o.Skill, !inSpan(q, report.Time), !matchesOutcome(q, report):
		case len(page.Outcomes) == cmp.Or(q.Limit, contract.DefaultPage):
			full = true // only now is it known that the next page has an outcome
		default:
			page.Outcomes = append(page.Outcomes, contract.StandaloneOutcome{Report: report, Skill: o.Skill, Context: o.Context.Labels()})
			last = e.Position()
		}
		return full
	})
	if page.Next = string(next); full {
		page.Next = string(last)
	}
	return page, err
}
