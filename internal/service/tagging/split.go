package tagging

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel/codes"

	"cadmas/internal/contract"
	"cadmas/internal/service/spans"
	"cadmas/plugins/sdk"
	regextagger "cadmas/plugins/tagger-regex"
)

// Subtask is one step of a task. Its tag is nil until it has one.
type Subtask struct {
	Task contract.Task
	Tag  *Tag
}

// Split returns no steps for a task that does not split. If the tagger
// fails, the default rules split the task, and the tagger still gets to tag.
func (g Tagger) Split(ctx context.Context, namespace string, task contract.Task) (steps []Subtask, degraded bool) {
	decomposer, ok := g.Plugin.(sdk.Decomposer)
	if !ok {
		return listedSteps(ctx, task), false
	}
	ctx, span := g.Spans.StartChild(ctx, spans.Decompose)
	defer span.End()
	question := g.pluginTask(namespace, task)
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
		g.Log.Warn("the tagger failed to split a task", "error", err)
		return listedSteps(ctx, task), true
	}
	return steps, false
}

// listedSteps splits an explicit list, unless it is too long, and tags nothing.
func listedSteps(ctx context.Context, task contract.Task) []Subtask {
	subtasks, _ := regextagger.Default().Decompose(ctx, sdk.Task{Text: task.Text})
	for i := range subtasks {
		subtasks[i].Tag = sdk.Tag{}
	}
	steps, _ := checkSteps(task, subtasks)
	return steps
}

// checkSteps holds a tagger to the rules that hold for a request.
func checkSteps(whole contract.Task, subtasks []sdk.Subtask) (steps []Subtask, err error) {
	if len(subtasks) > contract.MaxSubtasks {
		return nil, fmt.Errorf("the task splits into %d subtasks, and the limit is %d", len(subtasks), contract.MaxSubtasks)
	}
	for _, found := range subtasks {
		next := Subtask{Task: contract.Task{Text: found.Text, Metadata: whole.Metadata, FromAgent: whole.FromAgent}}
		if found.Tag.Skill != "" {
			tag, err := checkTag(found.Tag)
			if err != nil {
				return nil, err
			}
			next.Tag = &tag
		}
		steps = append(steps, next)
	}
	return steps, nil
}

// TagAll tags them all at once, so that a slow tagger costs one wait.
func (g Tagger) TagAll(ctx context.Context, namespace string, steps []Subtask) {
	var all sync.WaitGroup
	for i, step := range steps {
		if step.Tag == nil {
			all.Go(func() { steps[i].Tag = new(g.Tag(ctx, namespace, step.Task, nil)) })
		}
	}
	all.Wait()
}
