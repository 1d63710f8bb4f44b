package service

import (
	"cmp"
	"context"
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/state/history"
)

// Decision returns a past decision with its outcomes.
func (s *Service) Decision(_ context.Context, namespace, id string) (contract.Record, error) {
	e, err := s.decision(namespaceOf(namespace), id)
	if err != nil {
		return contract.Record{}, err
	}
	record, err := s.withOutcomes(e)
	record.Explanation = explain.Sentences(record)
	return record, err
}

// Decisions returns a page of past decisions, the newest first.
func (s *Service) Decisions(_ context.Context, q contract.DecisionQuery) (page contract.DecisionPage, err error) {
	if err := q.Validate(); err != nil {
		return page, err
	}
	q.Namespace, q.Skill = namespaceOf(q.Namespace), contract.CleanSkill(q.Skill)
	page.Decisions = []contract.Record{}
	page.Next, err = s.history.Search(q, func(e *history.Entry) (bool, error) {
		record, err := s.withOutcomes(e)
		if matches(q, record) {
			page.Decisions = append(page.Decisions, record)
		}
		return len(page.Decisions) == cmp.Or(q.Limit, contract.DefaultPage), err
	})
	return page, err
}

func matches(q contract.DecisionQuery, r contract.Record) bool {
	didIt := slices.ContainsFunc(r.Outcomes, func(o contract.Report) bool { return o.Agent == q.Agent })
	gotIt := slices.ContainsFunc(r.Outcomes, func(o contract.Report) bool { return o.Verdict == q.Verdict && !o.Retracted })
	return (q.Agent == "" || r.Chosen() == q.Agent || didIt) && (q.Skill == "" || r.Skill == q.Skill) && (q.Verdict == "" || gotIt)
}

func (s *Service) decision(namespace, id string) (*history.Entry, error) {
	if err := contract.CheckName("the decision's id", id); err != nil {
		return nil, err
	}
	e, err := s.history.Get(namespace, id)
	if e == nil && err == nil {
		err = contract.DecisionNotFound.Errorf("namespace %q has no decision %q, or it has expired; check the id and the namespace", namespace, id)
	}
	return e, err
}

func (s *Service) withOutcomes(e *history.Entry) (contract.Record, error) {
	record := contract.Record{Decision: e.Decision, Text: e.Text, Outcomes: []contract.Report{}}
	record.Judging = s.history.Judging(e.Namespace, e.ID)
	stored, err := s.ledger.ByDecision(e.Namespace, e.ID)
	for _, entry := range stored {
		o := entry.Outcome
		record.Outcomes = append(record.Outcomes, contract.Report{
			ID: o.ID, Time: entry.At(), Agent: o.Agent, Score: o.Score, Status: o.Status, Cost: o.Cost, LatencyMS: o.LatencyMS,
			Learned: o.Learned, Retracted: entry.Retracted, Finding: contract.Finding(o.Finding),
		})
	}
	return record, err
}
