package service

import (
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
	"cadmas/internal/team/planner"
)

// PlanTeam sizes a team to a backbone's competence on a task, and staffs it. A
// valid request always gets a plan.
func (s *Service) PlanTeam(ctx context.Context, r contract.TeamRequest) (contract.Team, error) {
	if err := r.Validate(); err != nil {
		return contract.Team{}, err
	}
	r.Namespace = namespaceOf(r.Namespace)
	ctx, span := s.tracer.Start(ctx, teamSpan, trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()

	tag := s.tag(ctx, r.Namespace, *r.Task, nil)
	var belief float64
	s.ledger.View(r.Namespace, func(state *fold.State) { belief = s.competence(state, r.Backbone, tag) })
	plan := s.planner.Plan(ctx, r.Task.Text, r.Backbone, belief)

	p := &history.Plan{Team: contract.Team{
		ID: s.ids.next(s.now()), Namespace: r.Namespace, Time: s.now().UTC(), Backbone: r.Backbone, Skill: tag.skill, Context: tag.context.Labels(),
		Method: contract.ByModel, Reason: plan.Fallback, PredictedSuccess: plan.Success, Rounds: plan.Rounds, Edges: []contract.Edge{},
	}}
	if plan.Fallback != "" {
		p.Method = contract.ByHeuristic
	}
	s.ledger.View(r.Namespace, func(state *fold.State) {
		for _, role := range plan.Roles {
			agent := s.staff(state, r, role.Name, tag, p.Time)
			p.Roles = append(p.Roles, contract.Role{Name: role.Name, Activation: role.Activation, Agent: agent, Prompt: plan.Prompts[role.Name]})
		}
	})
	for _, edge := range plan.Edges {
		p.Edges = append(p.Edges, contract.Edge(edge))
	}
	if s.settings.StoreText {
		p.Text = clip(r.Task.Text, storedText)
	}
	s.tracePlan(ctx, span, p)
	if err := s.history.AddPlan(p); err != nil {
		s.log.Warn("could not record a team plan", "id", p.ID, "error", err)
	}
	s.subscribers.plan(p)
	return p.Team, nil
}

// agentsOn returns the agents that are declared with a backbone and fit a need.
func agentsOn(state *fold.State, backbone string, fit func(event.Agent) bool) []string {
	names := []string{}
	for _, name := range state.Registered() {
		if agent, _ := state.Agent(name); agent.Backbone == backbone && fit(agent) {
			names = append(names, name)
		}
	}
	return names
}

// competence pools the beliefs about a backbone's agents that could take the
// task, so that each counts by how much is known of it.
func (s *Service) competence(state *fold.State, backbone string, tag tag) float64 {
	names := agentsOn(state, backbone, func(a event.Agent) bool { return len(a.Skills) == 0 || a.Declares(tag.skill) })
	if len(names) == 0 {
		names = agentsOn(state, backbone, func(event.Agent) bool { return true })
	}
	if len(names) == 0 {
		return s.prior(event.Agent{Backbone: backbone}, tag.skill, tag.context).Confidence
	}
	var pooled core.Posterior
	for _, name := range names {
		b := s.belief(state, "", core.Cell{Agent: name, Skill: tag.skill, Context: tag.context})
		pooled = core.Posterior{Alpha: pooled.Alpha + b.Alpha, Beta: pooled.Beta + b.Beta}
	}
	return pooled.Mean()
}

// staff has the router pick a role's agent: among those that are named after
// the role or list it as a skill, or failing them among the backbone's others.
// It does not explore, since a team's outcome teaches nothing about one agent.
func (s *Service) staff(state *fold.State, r contract.TeamRequest, role string, task tag, now time.Time) *string {
	if s.controls(state).Mode == contract.Shadow {
		return nil
	}
	pick := func(t tag, fit func(event.Agent) bool) string {
		h := contract.Handoff{Namespace: r.Namespace, Task: r.Task, Candidates: agentsOn(state, r.Backbone, fit), Explore: new(false)}
		return s.pick(state, question{Handoff: h, tag: t}, s.eligibility(state, h, t, now), s.settings.SuccessValue).Agent
	}
	asRole := task
	asRole.skill = contract.CleanSkill(role)
	agent := pick(asRole, func(a event.Agent) bool { return slices.Contains(a.Skills, asRole.skill) })
	if agent == "" {
		agent = pick(task, func(a event.Agent) bool { return contract.CleanSkill(a.Name) == asRole.skill })
	}
	if agent == "" {
		agent = pick(task, func(event.Agent) bool { return true })
	}
	if agent == "" {
		return nil
	}
	return &agent
}

// applyPredictedPriors gives candidates the priors that the team model predicts, if any.
func applyPredictedPriors(state *fold.State, candidates []core.Candidate, predictions planner.Priors) {
	if predictions == nil {
		return
	}
	for i, c := range candidates {
		agent, _ := state.Agent(c.Agent)
		if prior, known := predictions(agent.Backbone); known {
			candidates[i].Prior = prior
		}
	}
}
