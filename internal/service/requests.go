package service

import (
	"context"

	"cadmas/internal/contract"
)

// Handoff decides who takes a task. A valid handoff always gets an answer,
// whatever is broken.
func (s *Service) Handoff(ctx context.Context, h contract.Handoff) (contract.Decision, error) {
	if err := h.Validate(); err != nil {
		return contract.Decision{}, err
	}
	h.Namespace = contract.NamespaceOf(h.Namespace)
	return s.router.Handoff(ctx, h)
}

// Delegate splits a task, and decides who takes each part.
func (s *Service) Delegate(ctx context.Context, r contract.TaskRequest) (contract.Delegation, error) {
	if err := r.Validate(); err != nil {
		return contract.Delegation{}, err
	}
	r.Namespace = contract.NamespaceOf(r.Namespace)
	return s.router.Delegate(ctx, r)
}

// PlanTeam sizes a team to a backbone's competence on a task.
func (s *Service) PlanTeam(ctx context.Context, r contract.TeamRequest) (contract.Team, error) {
	if err := r.Validate(); err != nil {
		return contract.Team{}, err
	}
	r.Namespace = contract.NamespaceOf(r.Namespace)
	return s.router.PlanTeam(ctx, r)
}

// Outcome learns how work went. It returns once the outcome is synced to disk.
func (s *Service) Outcome(ctx context.Context, o contract.Outcome) (contract.Receipt, error) {
	if err := o.Validate(); err != nil {
		return contract.Receipt{}, err
	}
	o.Namespace = contract.NamespaceOf(o.Namespace)
	return s.learner.Outcome(ctx, o)
}

// Retract takes outcomes back. It returns once that is synced to disk.
func (s *Service) Retract(ctx context.Context, r contract.Retraction) (contract.Retracted, error) {
	if err := r.Validate(); err != nil {
		return contract.Retracted{}, err
	}
	r.Namespace = contract.NamespaceOf(r.Namespace)
	return s.learner.Retract(ctx, r)
}

// Lift compares a namespace's routed group with its control group.
func (s *Service) Lift(_ context.Context, q contract.LiftQuery) (contract.Lift, error) {
	if err := q.Validate(); err != nil {
		return contract.Lift{}, err
	}
	s.rollout.Flush()
	return s.Compare(contract.NamespaceOf(q.Namespace), q.SuccessValue), nil
}
