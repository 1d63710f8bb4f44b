package service

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"cadmas/internal/contract"
	"cadmas/internal/state/history"
	"cadmas/plugins/sdk"
	regextagger "cadmas/plugins/tagger-regex"
)

const (
	taskSpan      = "cadmas.task"
	decomposeSpan = "cadmas.decompose"
)

// subtask is one step of a task. Its tag is nil until it has one.
type subtask struct {
	task contract.Task
	tag  *tag
}

// Delegate is Algorithm 1 of the paper, up to where the agents start work.
func (s *Service) Delegate(ctx context.Context, r contract.TaskRequest) (contract.Delegation, error) {
	if err := r.Validate(); err != nil {
		return contract.Delegation{}, err
	}
	r.Namespace = namespaceOf(r.Namespace)
	// The caller gives the subtasks to its agents, so the answer has them unmasked.
	given := r
	text, restore := s.masker.Reversibly(r.Task.Text)
	r.Task, r.Subtasks = new(s.masked(*r.Task)), slices.Clone(r.Subtasks)
	r.Task.Text = text
	for i, subtask := range r.Subtasks {
		subtask.FromAgent = subtask.FromAgent || r.Task.FromAgent
		r.Subtasks[i] = s.masked(subtask)
	}
	original := func(i int, text string) *contract.Task {
		if given.Subtasks != nil {
			return &given.Subtasks[i]
		}
		return &contract.Task{Text: restore.Replace(text), Metadata: given.Task.Metadata}
	}
	d, err := s.delegateOnce(ctx, r, original)
	d.Subtasks = slices.Clone(d.Subtasks)
	for i, subtask := range d.Subtasks {
		d.Subtasks[i].Text = original(i, subtask.Text).Text
	}
	return d, err
}

// unmask returns a subtask as it would be without masking, given its place and its text.
type unmask func(i int, text string) *contract.Task

// delegateOnce gives a repeated request_id the answer that it had.
func (s *Service) delegateOnce(ctx context.Context, r contract.TaskRequest, original unmask) (contract.Delegation, error) {
	if r.RequestID == "" {
		return s.delegate(ctx, r, original), nil
	}
	defer s.locks.lock(lockKey{r.Namespace, "task", r.RequestID})()
	body := digest(r)
	switch earlier, err := s.history.Delegation(r.Namespace, r.RequestID); {
	case err != nil:
		s.log.Warn("could not look up a request_id, so deciding afresh", "error", err)
	case earlier != nil && earlier.Digest == body:
		return earlier.Delegation, nil
	case earlier != nil:
		return contract.Delegation{}, contract.RequestConflict.Errorf(
			"request_id %q was used for another task; resend that body, or use a new request_id", r.RequestID)
	}
	d := s.delegate(ctx, r, original)
	stored := history.Delegation{Delegation: d, Digest: body}
	if !s.keeps(r.Task) || r.Subtasks != nil { // a repeat brings those with it
		stored.Subtasks = slices.Clone(d.Subtasks)
		for i := range stored.Subtasks {
			stored.Subtasks[i].Text = ""
		}
	}
	if err := s.history.AddDelegation(r.Namespace, r.RequestID, stored); err != nil {
		s.log.Warn("could not record a request_id", "error", err)
	}
	return d, nil
}

func (s *Service) delegate(ctx context.Context, r contract.TaskRequest, original unmask) (d contract.Delegation) {
	ctx, span := s.tracer.Start(ctx, taskSpan, trace.WithSpanKind(trace.SpanKindServer))
	defer span.End()
	whole := s.tag(ctx, r.Namespace, *r.Task, nil)

	// Eq. 4 and 5. No outcome will follow, so exploring would teach nothing, and
	// the decision is not open work.
	h := r.Handoff()
	h.Explore = new(false)
	unit := s.unitOf(ctx, question{})
	d.Entry = s.decideTagged(ctx, question{Handoff: h, tag: whole, unit: unit}, true)

	// Eq. 6.
	var steps []subtask
	for _, given := range r.Subtasks {
		steps = append(steps, subtask{task: given})
	}
	if steps == nil {
		steps, d.Degraded = s.decompose(ctx, r.Namespace, *r.Task)
	}
	if steps == nil {
		steps = []subtask{{*r.Task, &whole}}
	}
	s.tagSteps(ctx, r.Namespace, steps)

	// Eq. 7 and 8, with the entry agent as the holder.
	h.Explore, h.From = r.Explore, d.Entry.Chosen()
	for i, step := range steps {
		h.Task = &step.task
		q := question{Handoff: h, given: original(i, step.task.Text), tag: *step.tag, unit: unit}
		d.Subtasks = append(d.Subtasks, contract.Subtask{Text: step.task.Text, Decision: s.decideTagged(ctx, q, false)})
	}
	d.TraceID = d.Entry.TraceID
	span.SetAttributes(
		attribute.String("cadmas.namespace", r.Namespace),
		attribute.String("cadmas.entry", h.From),
		attribute.Int("cadmas.subtasks", len(steps)),
	)
	return d
}

// decideTagged makes, traces and records one of a task's decisions.
func (s *Service) decideTagged(ctx context.Context, q question, isEntry bool) contract.Decision {
	ctx, span := s.tracer.Start(ctx, handoffSpan)
	defer span.End()
	entry := s.decide(ctx, q)
	entry.NoOutcome = isEntry
	s.record(ctx, q, entry)
	return entry.Decision
}

// decompose returns no steps for a task that does not split. If the tagger
// fails, the default rules split the task, and the tagger still gets to tag.
func (s *Service) decompose(ctx context.Context, namespace string, task contract.Task) (steps []subtask, degraded bool) {
	decomposer, ok := s.tagger.(sdk.Decomposer)
	if !ok {
		return listedSteps(ctx, task), false
	}
	ctx, span := s.startSpan(ctx, decomposeSpan)
	defer span.End()
	question := s.pluginTask(namespace, task)
	question.Text = task.Text // clipping would lose steps
	subtasks, err := decomposer.Decompose(ctx, question)
	if err == nil {
		steps, err = checkSteps(task, subtasks)
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return listedSteps(ctx, task), false
	case err != nil:
		span.SetStatus(codes.Error, err.Error())
		s.log.Warn("the tagger failed to split a task", "error", err)
		return listedSteps(ctx, task), true
	}
	return steps, false
}

// listedSteps splits an explicit list, unless it is too long, and tags nothing.
func listedSteps(ctx context.Context, task contract.Task) []subtask {
	subtasks, _ := regextagger.Default().Decompose(ctx, sdk.Task{Text: task.Text})
	for i := range subtasks {
		subtasks[i].Tag = sdk.Tag{}
	}
	steps, _ := checkSteps(task, subtasks)
	return steps
}

// checkSteps holds a tagger to the rules that hold for a request.
func checkSteps(whole contract.Task, subtasks []sdk.Subtask) (steps []subtask, err error) {
	if len(subtasks) > contract.MaxSubtasks {
		return nil, fmt.Errorf("the task splits into %d subtasks, and the limit is %d", len(subtasks), contract.MaxSubtasks)
	}
	for _, found := range subtasks {
		next := subtask{task: contract.Task{Text: found.Text, Metadata: whole.Metadata, FromAgent: whole.FromAgent}}
		if found.Tag.Skill != "" {
			tag, err := checkTag(found.Tag)
			if err != nil {
				return nil, err
			}
			next.tag = &tag
		}
		steps = append(steps, next)
	}
	return steps, nil
}

// tagSteps tags them all at once, so that a slow tagger costs one wait.
func (s *Service) tagSteps(ctx context.Context, namespace string, steps []subtask) {
	var tagging sync.WaitGroup
	for i, step := range steps {
		if step.tag == nil {
			tagging.Go(func() { steps[i].tag = new(s.tag(ctx, namespace, step.task, nil)) })
		}
	}
	tagging.Wait()
}
