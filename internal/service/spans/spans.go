// Package spans makes the spans that docs/reference/tracing.md describes.
package spans

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
)

// The names of the spans that callers start.
const (
	Handoff   = "cadmas.handoff"
	Tag       = "cadmas.tag"
	Task      = "cadmas.task"
	Decompose = "cadmas.decompose"
	Judge     = "cadmas.judge"
	Team      = "cadmas.team"
)

const (
	outcomeSpan     = "cadmas.outcome"
	teamOutcomeSpan = "cadmas.team.outcome"
	wrongTurnSpan   = "cadmas.wrong_turn"
	// workSpan is a stretch of a job's work, under the name that the GenAI conventions give it.
	workSpan = "invoke_agent"
	// hindsightSpan is a second, late span for an outcome whose verdict changed.
	hindsightSpan = "cadmas.hindsight"

	evaluationEvent = "gen_ai.evaluation.result"
)

// Tracer starts and describes spans.
type Tracer struct {
	trace.Tracer
	// On says that spans go somewhere, and Text that they may hold the stored text.
	On, Text bool
	// Retention bounds how far back a span may begin.
	Retention time.Duration
}

func named(operation, subject string) string { return strings.TrimSpace(operation + " " + subject) }

// WithParent returns a context under the span that [telemetry.TraceParent] named.
func WithParent(ctx context.Context, parent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent})
}

// StartChild starts a step of whatever ctx traces, and never a trace of its own.
func (t Tracer) StartChild(ctx context.Context, name string) (context.Context, trace.Span) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ctx, noop.Span{}
	}
	return t.Start(ctx, name)
}

// Join returns a context in the decision's trace. If the caller is in
// another trace, its span becomes a link.
func Join(ctx context.Context, d *history.Entry) (context.Context, []trace.Link) {
	caller := trace.SpanContextFromContext(ctx)
	if d == nil || d.TraceID == "" || caller.IsValid() && caller.TraceID().String() == d.TraceID {
		return ctx, nil
	}
	ctx = inTrace(ctx, d.TraceID, d.TraceParent)
	if !caller.IsValid() {
		return ctx, nil
	}
	return ctx, []trace.Link{{SpanContext: caller}}
}

// inTrace returns a context for a span under a parent or, without one, at the top of a trace.
func inTrace(ctx context.Context, traceID, parent string) context.Context {
	if ctx = trace.ContextWithSpanContext(ctx, trace.SpanContext{}); parent != "" {
		return WithParent(ctx, parent)
	}
	id, _ := trace.TraceIDFromHex(traceID)
	return telemetry.WithTraceID(ctx, id)
}

// began returns when work began that took some time until it ended.
func (t Tracer) began(ended time.Time, latencyMS *float64) time.Time {
	if latencyMS == nil || *latencyMS >= float64(t.Retention.Milliseconds()) {
		return ended
	}
	return ended.Add(-time.Duration(*latencyMS * float64(time.Millisecond)))
}

// atLeast returns the end of a span, since Jaeger warns of one that takes no time.
func atLeast(began, ended time.Time) time.Time {
	return began.Add(max(ended.Sub(began), time.Microsecond))
}
