package spans

import (
	"cmp"
	"context"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/service/watch"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
)

// Work gives one span to all that an agent did for a job in one request's
// steps. Its tools and handoffs are the span's events.
func (t Tracer) Work(ctx context.Context, w watch.Work) {
	if !t.On || len(w.Steps) == 0 {
		return
	}
	var usage core.Usage
	first, last := w.Steps[0], w.Steps[len(w.Steps)-1]
	for _, step := range w.Steps {
		usage = usage.Plus(watch.UsageOf(step))
	}
	ended := watch.DateOf(last)
	began := t.began(watch.DateOf(first), first.LatencyMS)
	_, span := t.Start(inTrace(ctx, first.TraceID, watch.TraceParent(first)), named(workSpan, w.Chosen()), trace.WithTimestamp(began))
	defer span.End(trace.WithTimestamp(atLeast(began, ended)))
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(t.jobAttributes(w.Entry, w.Chosen(), workSpan)...)
	span.SetAttributes(attribute.String("cadmas.state", string(w.Reading.State)))
	setWork(span, nil, usage)
	for _, step := range w.Steps {
		if step.Type != conversation.User {
			span.AddEvent(named(string(step.Type), cmp.Or(step.To, step.Name, step.Error)), trace.WithTimestamp(watch.DateOf(step)))
		}
	}
	if slices.ContainsFunc(w.Steps, func(step event.Step) bool { return step.Error == contract.StepFailed }) {
		span.SetStatus(codes.Error, "the agent failed")
	}
}

// WrongTurn puts a span under the handoff that went wrong.
func (t Tracer) WrongTurn(ctx context.Context, d *history.Entry, f contract.Finding) {
	began := d.Time
	_, span := t.Start(inTrace(ctx, d.TraceID, d.TraceParent), named(wrongTurnSpan, d.Chosen()),
		trace.WithTimestamp(began), trace.WithAttributes(telemetry.Misdelegation.Bool(true)))
	defer span.End(trace.WithTimestamp(atLeast(began, began)))
	if !span.IsRecording() {
		return
	}
	span.SetStatus(codes.Error, "misdelegation: "+string(f.Cause))
	span.SetAttributes(t.jobAttributes(d, d.Chosen(), "")...)
	setFinding(span, f)
	span.AddEvent(evaluationEvent, trace.WithTimestamp(began), trace.WithAttributes(
		attribute.String("gen_ai.evaluation.name", "delegation"),
		attribute.String("gen_ai.evaluation.score.label", string(f.Verdict)),
		attribute.String("gen_ai.evaluation.explanation", string(f.Why)),
	))
}
