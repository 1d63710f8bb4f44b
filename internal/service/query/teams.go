package query

import (
	"cmp"
	"context"

	"cadmas/internal/contract"
	"cadmas/internal/state/history"
)

// Team returns a past plan with its outcomes.
func (r *Reader) Team(_ context.Context, namespace, id string) (contract.TeamRecord, error) {
	namespace = contract.NamespaceOf(namespace)
	if err := contract.CheckName("the plan's id", id); err != nil {
		return contract.TeamRecord{}, err
	}
	p, err := r.history.Plan(namespace, id)
	if p == nil {
		return contract.TeamRecord{}, cmp.Or(err,
			contract.TeamNotFound.Errorf("namespace %q has no plan %q, or it has expired; check the id and the namespace", namespace, id))
	}
	return r.teamRecord(p)
}

// Teams returns a page of past plans, the newest first.
func (r *Reader) Teams(_ context.Context, q contract.TeamQuery) (page contract.TeamPage, err error) {
	if err := q.Validate(); err != nil {
		return page, err
	}
	q.Namespace = contract.NamespaceOf(q.Namespace)
	plans, next, err := r.history.Plans(q)
	page = contract.TeamPage{Teams: make([]contract.TeamRecord, len(plans)), Next: next}
	for i := 0; i < len(plans) && err == nil; i++ {
		page.Teams[i], err = r.teamRecord(plans[i])
	}
	return page, err
}

func (r *Reader) teamRecord(p *history.Plan) (contract.TeamRecord, error) {
	record, err := r.record(p.AsDecision())
	return contract.TeamRecord{Team: p.Team, Text: p.Text, Outcomes: record.Outcomes}, err
}
