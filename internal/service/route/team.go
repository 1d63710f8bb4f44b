package route

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/privacy"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/tagging"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
	"cadmas/internal/team/planner"
)

// PlanTeam sizes a team to a backbone's competence on a task, chooses between
// that and the other formation, and staffs it. A request always gets a
// plan, or after a failed attempt perhaps a stop.
func (r *Router) PlanTeam(ctx context.Context, req contract.TeamRequest) (_ contract.Team, err error) {
	if req.Task != nil {
		req.Task = new(r.Privacy.Task(*req.Task))
	}
	q := teamQuestion{TeamRequest: req, attempt: 1}
	if req.After != "" {
		if ctx, err = r.continueTeam(ctx, &q); err != nil {
			return contract.Team{}, err
		}
	}
	ctx, span := r.Spans.Start(ctx, spans.Team, trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()
	if req.After == "" {
		q.tag = r.Tagger.Tag(ctx, q.Namespace, *q.Task, nil)
	}
	var belief float64
	r.Jobs.Ledger.View(q.Namespace, func(state *fold.State) { belief = r.competence(state, q.Backbone, q.tag) })
	plan := r.Planner.Plan(ctx, q.Task.Text, q.Backbone, belief)

	p := r.newPlan(q, plan)
	r.Jobs.Ledger.View(q.Namespace, func(state *fold.State) {
		if r.chooseFormation(state, q, plan, &p.Team); p.Formation == nil {
			return
		}
		team := plan.In(*p.Formation)
		p.Rounds = team.Rounds
		for _, role := range team.Roles {
			agent := r.staff(state, q.TeamRequest, role.Name, q.tag, p.Time)
			p.Roles = append(p.Roles, contract.Role{Name: role.Name, Activation: role.Activation, Agent: agent, Prompt: plan.Prompts[role.Name]})
		}
		for _, edge := range team.Edges {
			p.Edges = append(p.Edges, contract.Edge(edge))
		}
	})
	r.Spans.Plan(ctx, span, p)
	if p.Formation != nil { // those who list plans count on each having a role
		if err := r.Jobs.History.AddPlan(p); err != nil {
			r.Log.Warn("could not record a team plan", "id", p.ID, "error", err)
		}
		r.Hub.Plan(p)
	}
	return p.Team, nil
}

// newPlan returns the answer to a question, as yet with no formation or roles.
func (r *Router) newPlan(q teamQuestion, plan planner.Plan) *history.Plan {
	p := &history.Plan{Team: contract.Team{
		ID: r.ids.next(r.Now()), Namespace: q.Namespace, Time: r.Now().UTC(), Backbone: q.Backbone, Skill: q.tag.Skill, Context: q.tag.Context.Labels(),
		Method: contract.ByModel, Reason: plan.Fallback, PredictedSuccess: plan.Success, PlannedFormation: cmp.Or(q.planned, plan.Formation()),
		SuccessValue: *cmp.Or(q.SuccessValue, &r.SuccessValue), Attempt: q.attempt, Attempts: q.Attempts, After: q.After, Failed: q.failed,
		Rounds: 1, Roles: []contract.Role{}, Edges: []contract.Edge{},
	}}
	if plan.Fallback != "" {
		p.Method = contract.ByHeuristic
	}
	if r.Privacy.Keeps(q.Task) {
		p.Text = privacy.Clip(q.Task.Text, privacy.StoredText)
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
func (r *Router) competence(state *fold.State, backbone string, tag tagging.Tag) float64 {
	names := agentsOn(state, backbone, func(a event.Agent) bool { return len(a.Skills) == 0 || a.Declares(tag.Skill) })
	if len(names) == 0 {
		names = agentsOn(state, backbone, func(event.Agent) bool { return true })
	}
	if len(names) == 0 {
		return r.Beliefs.Prior(event.Agent{Backbone: backbone}, tag.Skill, tag.Context).Confidence
	}
	var pooled core.Posterior
	for _, name := range names {
		b := r.Beliefs.Of(state, "", core.Cell{Agent: name, Skill: tag.Skill, Context: tag.Context})
		pooled = core.Posterior{Alpha: pooled.Alpha + b.Alpha, Beta: pooled.Beta + b.Beta}
	}
	return pooled.Mean()
}

// staff has the router pick a role's agent: among those that are named after
// the role or list it as a skill, or failing them among the backbone's others.
// It does not explore, since a team's outcome teaches nothing about one agent.
func (r *Router) staff(state *fold.State, req contract.TeamRequest, role string, task tagging.Tag, now time.Time) *string {
	if r.Rollout.Controls(state).Mode == contract.Shadow {
		return nil
	}
	pick := func(t tagging.Tag, fit func(event.Agent) bool) string {
		h := contract.Handoff{Namespace: req.Namespace, Task: req.Task, Candidates: agentsOn(state, req.Backbone, fit), Explore: new(false)}
		return r.pick(state, question{Handoff: h, tag: t}, r.eligibility(state, h, t, now), r.SuccessValue).Agent
	}
	asRole := task
	asRole.Skill = contract.CleanSkill(role)
	agent := pick(asRole, func(a event.Agent) bool { return slices.Contains(a.Skills, asRole.Skill) })
	if agent == "" {
		agent = pick(task, func(a event.Agent) bool { return contract.CleanSkill(a.Name) == asRole.Skill })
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
