package service

import (
	"cmp"
	"context"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

// Team returns a past plan with its outcomes.
func (s *Service) Team(_ context.Context, namespace, id string) (contract.TeamRecord, error) {
	namespace = namespaceOf(namespace)
	if err := contract.CheckName("the plan's id", id); err != nil {
		return contract.TeamRecord{}, err
	}
	p, err := s.history.Plan(namespace, id)
	if p == nil {
		return contract.TeamRecord{}, cmp.Or(err,
			contract.TeamNotFound.Errorf("namespace %q has no plan %q, or it has expired; check the id and the namespace", namespace, id))
	}
	return s.teamRecord(p)
}

// Teams returns a page of past plans, the newest first.
func (s *Service) Teams(_ context.Context, q contract.TeamQuery) (page contract.TeamPage, err error) {
	if err := q.Validate(); err != nil {
		return page, err
	}
	q.Namespace = namespaceOf(q.Namespace)
	plans, next, err := s.history.Plans(q)
	page = contract.TeamPage{Teams: make([]contract.TeamRecord, len(plans)), Next: next}
	for i := 0; i < len(plans) && err == nil; i++ {
		page.Teams[i], err = s.teamRecord(plans[i])
	}
	return page, err
}

func (s *Service) teamRecord(p *history.Plan) (contract.TeamRecord, error) {
	record, err := s.withOutcomes(asDecision(p))
	return contract.TeamRecord{Team: p.Team, Text: p.Text, Outcomes: record.Outcomes}, err
}

// asDecision is as much of a plan as outcomes need, which name both alike.
func asDecision(p *history.Plan) *history.Entry {
	return &history.Entry{
		Decision:    contract.Decision{ID: p.ID, Namespace: p.Namespace, Time: p.Time, TraceID: p.TraceID},
		TraceParent: p.TraceParent,
	}
}

// teamOutcome takes an outcome that names no known decision, and answers
// notFound unless it names a plan. The event names no agent and is not learned
// from: what a team achieves says nothing of its backbone alone.
func (s *Service) teamOutcome(ctx context.Context, o contract.Outcome, notFound error) (contract.Receipt, error) {
	p, err := s.planOf(o)
	if p == nil {
		return contract.Receipt{}, cmp.Or(err, notFound)
	}
	receipt := contract.Receipt{Score: o.Value(), Status: o.Status, Credits: []contract.Credit{}}
	if receipt.ID, err = s.repeatsDecision(o, p.ID, ""); receipt.ID != "" || err != nil {
		receipt.Duplicate = true
		return receipt, err
	}
	receipt.ID = s.outcomeID(o)
	labels, _ := core.NewContext(p.Context) // it was valid when the plan was made
	c := &credit{decision: asDecision(p), Outcome: event.Outcome{
		ID: receipt.ID, Decisions: []string{p.ID}, Cell: core.Cell{Skill: p.Skill, Context: labels},
		Score: o.Value(), Status: o.Status, Cost: o.Cost, LatencyMS: o.LatencyMS, Finding: event.Finding{Verdict: teamVerdict(o)},
	}}
	if _, err := s.ledger.Append(o.Namespace, c.event(o)); err != nil {
		return contract.Receipt{}, err
	}
	s.traceTeamOutcome(ctx, p, c)
	return receipt, nil
}

// planOf returns the plan that an outcome is about, or nil.
func (s *Service) planOf(o contract.Outcome) (*history.Plan, error) {
	ids := decisionIDs(o)
	for _, id := range ids {
		p, err := s.history.Plan(o.Namespace, id)
		if p != nil && (len(ids) > 1 || o.Agent != "") {
			return nil, contract.InvalidField.Errorf("%s is a team's plan; report it by itself, as decision_id and with no agent", id)
		}
		if p != nil && o.Result != nil {
			return nil, contract.InvalidField.Errorf("%s is a team's plan, whose result no judge grades here; send success, score or status", id)
		}
		if p != nil || err != nil {
			return p, err
		}
	}
	return nil, nil
}

func teamVerdict(o contract.Outcome) contract.Verdict {
	switch {
	case o.Status == contract.Unavailable:
		return contract.VerdictOutage
	case o.Status == contract.Cancelled:
		return contract.VerdictCancelled
	case *o.Value() >= passMark:
		return contract.VerdictSuccess
	}
	return contract.VerdictFailure
}
