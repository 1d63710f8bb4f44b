package route

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/tagging"
)

// continueTask completes a question that has `after` with what that attempt had,
// and puts it in that attempt's trace unless the caller has one.
func (r *Router) continueTask(ctx context.Context, q *question) (context.Context, error) {
	var last job.Job
	err := r.Jobs.Await(ctx, func() error {
		e, err := r.Jobs.Decision(q.Namespace, q.After)
		if err == nil {
			last, err = r.Jobs.Load(e)
		}
		return err
	})
	if err != nil {
		return ctx, err
	}
	if last.NoOutcome {
		return ctx, contract.InvalidField.Errorf("after names decision %s, which gave the task to nobody; name the last attempt", last.ID)
	}
	labels, err := core.NewContext(last.Context)
	q.tag, q.failed = tagging.Tag{Skill: last.Skill, Context: labels, Origin: last.Tag}, last.Failed // all attempts teach one cell
	// An agent that never got to work has not failed, and says nothing of the task.
	worker, v := last.Worker(), last.Verdict()
	if last.WasDown(worker) || v != nil && v.Status == contract.Cancelled {
		q.Exclude = append(slices.Clip(q.Exclude), worker)
	} else if worker != "" {
		q.failed = append(slices.Clip(q.failed), worker)
	}
	if q.Candidates == nil {
		q.Candidates = slices.Clone(last.Failed)
		for _, c := range last.Candidates {
			q.Candidates = append(q.Candidates, c.Agent)
		}
	}
	q.Task = cmp.Or(q.Task, &contract.Task{Text: last.Text})
	q.Attempts, q.Session, q.From = cmp.Or(q.Attempts, last.Attempts, len(q.failed)+1), cmp.Or(q.Session, last.Session), cmp.Or(q.From, last.From)
	q.SuccessValue, q.unit = cmp.Or(q.SuccessValue, &last.StatedValue), last.Unit
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = spans.WithParent(ctx, last.TraceParent)
	}
	return ctx, err
}

func stepsOf(plan []core.Step) (steps []contract.Step) {
	for _, step := range plan {
		steps = append(steps, contract.Step{Agent: step.Agent, Chance: step.Chance, Cost: step.Cost})
	}
	return steps
}
