package service

import (
	"cmp"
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

// PlanTeam sizes a team to a backbone's competence on a task, chooses between
// that and the other formation, and staffs it. A valid request always gets a
// plan, or after a failed attempt perhaps a stop.
func (s *Service) PlanTeam(ctx context.Context, r contract.TeamRequest) (_ contract.Team, err error) {
	if err := r.Validate(); err != nil {
		return contract.Team{}, err
	}
	r.Namespace = namespaceOf(r.Namespace)
	if r.Task != nil {
		r.Task = new(s.masked(*r.Task))
	}
	q := teamQuestion{TeamRequest: r, attempt: 1}
	if r.After != "" {
		if ctx, err = s.continueTeam(ctx, &q); err != nil {
			return contract.Team{}, err
		}
	}
	ctx, span := s.tracer.Start(ctx, teamSpan, trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()
	if r.After == "" {
		q.tag = s.tag(ctx, q.Namespace, *q.Task, nil)
	}
	var belief float64
	s.ledger.View(q.Namespace, func(state *fold.State) { belief = s.competence(state, q.Backbone, q.tag) })
	plan := s.planner.Plan(ctx, q.Task.Text, q.Backbone, belief)

	p := s.newPlan(q, plan)
	s.ledger.View(q.Namespace, func(state *fold.State) {
		if s.chooseFormation(state, q, plan, &p.Team); p.Formation == nil {
			return
		}
		team := plan.In(*p.Formation)
		p.Rounds = team.Rounds
		for _, role := range team.Roles {
			agent := s.staff(state, q.TeamRequest, role.Name, q.tag, p.Time)
			p.Roles = append(p.Roles, contract.Role{Name: role.Name, Activation: role.Activation, Agent: agent, Prompt: plan.Prompts[role.Name]})
		}
		for _, edge := range team.Edges {
			p.Edges = append(p.Edges, contract.Edge(edge))
		}
	})
	s.tracePlan(ctx, span, p)
	if p.Formation != nil { // those who list plans count on each having a role
		if err := s.history.AddPlan(p); err != nil {
			s.log.Warn("could not record a team plan", "id", p.ID, "error", err)
		}
		s.subscribers.plan(p)
	}
	return p.Team, nil
}

// newPlan returns the answer to a question, as yet with no formation or roles.
func (s *Service) newPlan(q teamQuestion, plan planner.Plan) *history.Plan {
	p := &history.Plan{Team: contract.Team{
		ID: s.ids.next(s.now()), Namespace: q.Namespace, Time: s.now().UTC(), Backbone: q.Backbone, Skill: q.tag.skill, Context: q.tag.context.Labels(),
		Method: contract.ByModel, Reason: plan.Fallback, PredictedSuccess: plan.Success, PlannedFormation: cmp.Or(q.planned, plan.Formation()),
		SuccessValue: *cmp.Or(q.SuccessValue, &s.settings.SuccessValue), Attempt: q.attempt, Attempts: q.Attempts, After: q.After, Failed: q.failed,
		Rounds: 1, Roles: []contract.Role{}, Edges: []contract.Edge{},
	}}
	if plan.Fallback != "" {
		p.Method = contract.ByHeuristic
	}
	if s.keeps(q.Task) {
		p.Text = clip(q.Task.Text, storedText)
	}
	return p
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
