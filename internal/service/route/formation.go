package route

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/tagging"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
	"cadmas/internal/team/planner"
)

// teamQuestion is a request for a team, with what earlier attempts add to it.
type teamQuestion struct {
	contract.TeamRequest
	tag     tagging.Tag
	attempt int
	failed  []string
	// planned is the planner's formation at the first attempt, if this is a later one.
	planned core.Formation
}

// continueTeam completes a question that has `after` with what that attempt had,
// and puts it in that attempt's trace unless the caller has one.
func (r *Router) continueTeam(ctx context.Context, q *teamQuestion) (context.Context, error) {
	last, err := r.awaitPlan(ctx, q.Namespace, q.After)
	switch {
	case err != nil:
		return ctx, err
	case q.Backbone != "" && q.Backbone != last.Backbone:
		return ctx, contract.InvalidField.Errorf("after names a plan for the backbone %q; to try %q, ask without after", last.Backbone, q.Backbone)
	case q.Task == nil && last.Text == "":
		return ctx, contract.InvalidField.Errorf("task.text is missing, and store_text kept none with plan %s; send the task again", last.ID)
	}
	work, err := r.Jobs.Load(last.AsDecision())
	if err != nil {
		return ctx, err
	}
	labels, err := core.NewContext(last.Context)
	q.tag, q.planned = tagging.Tag{Skill: last.Skill, Context: labels}, last.PlannedFormation // all attempts teach one cell
	q.attempt, q.failed = last.Attempt+1, last.Failed
	// A formation that never got to work has not failed, and may be tried again.
	if v := work.Verdict(); v == nil && !work.WasDown("") || v != nil && v.Status != contract.Cancelled {
		q.failed = append(slices.Clip(q.failed), string(*last.Formation))
	}
	q.Backbone, q.Task = last.Backbone, cmp.Or(q.Task, &contract.Task{Text: last.Text})
	q.Attempts, q.SuccessValue = cmp.Or(q.Attempts, last.Attempts, q.attempt), cmp.Or(q.SuccessValue, &last.SuccessValue)
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = spans.WithParent(ctx, last.TraceParent)
	}
	return ctx, err
}

// awaitPlan allows a plan that another sidecar made the time to arrive.
func (r *Router) awaitPlan(ctx context.Context, namespace, id string) (p *history.Plan, err error) {
	err = r.Jobs.Await(ctx, func() error {
		if p, err = r.Jobs.History.Plan(namespace, id); p != nil || err != nil {
			return err
		}
		return contract.DecisionNotFound.Errorf("no plan %q", id)
	})
	if contract.DecisionNotFound.Is(err) {
		err = contract.TeamNotFound.Errorf("namespace %q has no plan %q, or it has expired; after must name the plan of the last attempt", namespace, id)
	}
	return p, err
}

// chooseFormation writes into the answer whether the backbone goes alone, as a
// team or not again. Shadow mode keeps the planner's formation, and makes no retry.
func (r *Router) chooseFormation(state *fold.State, q teamQuestion, plan planner.Plan, answer *contract.Team) {
	left := max(q.Attempts, 1) - q.attempt + 1
	pick := core.ChooseFormation(state.Teams.Evidence(q.Backbone), core.FormationRequest{
		TeamTask: core.TeamTask{Skill: q.tag.Skill, Context: q.tag.Context, Planned: answer.PlannedFormation},
		SoloOnly: plan.In(core.AsTeam).Formation() == core.Solo, SuccessValue: answer.SuccessValue, Attempts: left, Failed: q.failed,
	}, r.rng)
	switch shadow := r.Rollout.Controls(state).Mode == contract.Shadow; {
	case left < 1:
		pick.Agent, pick.Reason = "", core.OutOfAttempts
	case shadow && len(q.failed) > 0:
		pick.Agent, pick.Reason = "", contract.Shadowed
	case shadow:
		pick.Agent, pick.Reason = string(answer.PlannedFormation), contract.Shadowed
	}
	if answer.FormationReason = pick.Reason; pick.Agent != "" {
		answer.Formation = new(core.Formation(pick.Agent))
	}
	for _, rated := range pick.Ratings {
		answer.Candidates = append(answer.Candidates, contract.Candidate{
			Agent: rated.Agent, Mean: rated.Mean(), StdDev: rated.StdDev(), Score: rated.Score, Observations: rated.Observations, Cost: rated.Cost, Tokens: rated.Tokens,
		})
	}
}
