package route

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"cadmas/internal/contract"
	"cadmas/internal/service/lock"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/tagging"
	"cadmas/internal/state/history"
)

// Delegate is Algorithm 1 of the paper, up to where the agents start work.
func (r *Router) Delegate(ctx context.Context, req contract.TaskRequest) (contract.Delegation, error) {
	// The caller gives the subtasks to its agents, so the answer has them unmasked.
	given := req
	text, restore := r.Privacy.Reversibly(req.Task.Text)
	req.Task, req.Subtasks = new(r.Privacy.Task(*req.Task)), slices.Clone(req.Subtasks)
	req.Task.Text = text
	for i, subtask := range req.Subtasks {
		subtask.FromAgent = subtask.FromAgent || req.Task.FromAgent
		req.Subtasks[i] = r.Privacy.Task(subtask)
	}
	original := func(i int, text string) *contract.Task {
		if given.Subtasks != nil {
			return &given.Subtasks[i]
		}
		return &contract.Task{Text: restore.Replace(text), Metadata: given.Task.Metadata}
	}
	d, err := r.delegateOnce(ctx, req, original)
	d.Subtasks = slices.Clone(d.Subtasks)
	for i, subtask := range d.Subtasks {
		d.Subtasks[i].Text = original(i, subtask.Text).Text
	}
	return d, err
}

// unmask returns a subtask as it would be without masking, given its place and its text.
type unmask func(i int, text string) *contract.Task

// delegateOnce gives a repeated request_id the answer that it had.
func (r *Router) delegateOnce(ctx context.Context, req contract.TaskRequest, original unmask) (contract.Delegation, error) {
	if req.RequestID == "" {
		return r.delegate(ctx, req, original), nil
	}
	defer r.locks.Lock(lock.On(req.Namespace, "task", req.RequestID))()
	body := contract.Digest(req)
	switch earlier, err := r.Jobs.History.Delegation(req.Namespace, req.RequestID); {
	case err != nil:
		r.Log.Warn("could not look up a request_id, so deciding afresh", "error", err)
	case earlier != nil && earlier.Digest == body:
		return earlier.Delegation, nil
	case earlier != nil:
		return contract.Delegation{}, contract.RequestConflict.Errorf(
			"request_id %q was used for another task; resend that body, or use a new request_id", req.RequestID)
	}
	d := r.delegate(ctx, req, original)
	stored := history.Delegation{Delegation: d, Digest: body}
	if !r.Privacy.Keeps(req.Task) || req.Subtasks != nil { // a repeat brings those with it
		stored.Subtasks = slices.Clone(d.Subtasks)
		for i := range stored.Subtasks {
			stored.Subtasks[i].Text = ""
		}
	}
	if err := r.Jobs.History.AddDelegation(req.Namespace, req.RequestID, stored); err != nil {
		r.Log.Warn("could not record a request_id", "error", err)
	}
	return d, nil
}

func (r *Router) delegate(ctx context.Context, req contract.TaskRequest, original unmask) (d contract.Delegation) {
	ctx, span := r.Spans.Start(ctx, spans.Task, trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()
	whole := r.Tagger.Tag(ctx, req.Namespace, *req.Task, nil)

	// Eq. 4 and 5. No outcome will follow, so exploring would teach nothing, and
	// the decision is not open work.
	h := req.Handoff()
	h.Explore = new(false)
	unit := unitOf(ctx, question{})
	d.Entry = r.decideTagged(ctx, question{Handoff: h, tag: whole, unit: unit}, true)

	// Eq. 6.
	var steps []tagging.Subtask
	for _, given := range req.Subtasks {
		steps = append(steps, tagging.Subtask{Task: given})
	}
	if steps == nil {
		steps, d.Degraded = r.Tagger.Split(ctx, req.Namespace, *req.Task)
	}
	if steps == nil {
		steps = []tagging.Subtask{{Task: *req.Task, Tag: &whole}}
	}
	r.Tagger.TagAll(ctx, req.Namespace, steps)

	// Eq. 7 and 8, with the entry agent as the holder.
	h.Explore, h.From = req.Explore, d.Entry.Chosen()
	for i, step := range steps {
		h.Task = &step.Task
		q := question{Handoff: h, given: original(i, step.Task.Text), tag: *step.Tag, unit: unit}
		d.Subtasks = append(d.Subtasks, contract.Subtask{Text: step.Task.Text, Decision: r.decideTagged(ctx, q, false)})
	}
	d.TraceID = d.Entry.TraceID
	span.SetAttributes(
		attribute.String("cadmas.namespace", req.Namespace),
		attribute.String("cadmas.entry", h.From),
		attribute.Int("cadmas.subtasks", len(steps)),
	)
	return d
}

// decideTagged makes, traces and records one of a task's decisions.
func (r *Router) decideTagged(ctx context.Context, q question, isEntry bool) contract.Decision {
	ctx, span := r.Spans.Start(ctx, spans.Handoff)
	defer span.End()
	entry := r.decide(ctx, q)
	entry.NoOutcome = isEntry
	r.record(ctx, q, entry)
	return entry.Decision
}
