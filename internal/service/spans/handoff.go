package spans

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
)

// tracedCandidates bounds the agents that a handoff's span lists.
const tracedCandidates = 32

// StartHandoff starts a handoff's span in the caller's trace or, if there is none, in the session's.
func (t Tracer) StartHandoff(ctx context.Context, h contract.Handoff, dated time.Time) (_ context.Context, end func()) {
	if h.DryRun {
		return trace.ContextWithSpan(ctx, noop.Span{}), func() {}
	}
	if t.On && h.Session != "" {
		ctx = telemetry.WithTraceID(ctx, telemetry.SessionTrace(h.Namespace, h.Session))
	}
	began := time.Now()
	ctx, span := t.Start(ctx, Handoff, trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(dated))
	return ctx, func() { span.End(trace.WithTimestamp(atLeast(dated, dated.Add(time.Since(began))))) }
}

// SetTag describes a tag on its span.
func SetTag(span trace.Span, skill string, context core.Context, origin contract.Tag) {
	if span.IsRecording() {
		span.SetAttributes(cellAttributes(skill, context.Labels())...)
		span.SetAttributes(
			attribute.String("cadmas.tag.source", origin.Source),
			attribute.StringSlice("cadmas.tag.rules", origin.Rules),
			attribute.Float64("cadmas.tag.confidence", origin.Confidence),
		)
	}
}

// Decision describes a decision on its span, and notes the span in the
// decision so that the outcome can join it after any delay.
func (t Tracer) Decision(ctx context.Context, e *history.Entry) {
	span := trace.SpanFromContext(ctx)
	if sc := span.SpanContext(); sc.IsValid() {
		e.TraceID, e.TraceParent = sc.TraceID().String(), telemetry.TraceParent(ctx)
	}
	if !span.IsRecording() {
		return
	}
	factors := make([]string, len(e.ChangedBy))
	for i, factor := range e.ChangedBy {
		factors[i] = string(factor)
	}
	span.SetName(named(Handoff, e.Chosen()))
	span.SetAttributes(present(t.jobAttributes(e, e.Chosen(), "handoff"),
		attribute.Bool("cadmas.delegated", e.Delegated),
		attribute.Float64("cadmas.propensity", e.Propensity),
		attribute.StringSlice("cadmas.changed_by", factors),
		attribute.StringSlice("cadmas.candidates", candidateLines(e.Candidates)),
		attribute.String("cadmas.plan", explain.Plan(e.Plan)),
		attribute.String("cadmas.tag.source", e.Tag.Source),
		attribute.Bool("cadmas.degraded", e.Degraded),
		attribute.Bool("cadmas.loop", e.Loop),
	)...)
	if opinion := e.Triage; opinion != nil {
		span.SetAttributes(attribute.String("cadmas.triage.agent", opinion.Agent), attribute.Float64("cadmas.triage.confidence", opinion.Confidence))
		if t.Text { // they are the user's own words
			span.SetAttributes(attribute.StringSlice("cadmas.triage.words", opinion.Words))
		}
	}
	for _, out := range e.Ineligible[:min(len(e.Ineligible), tracedCandidates)] {
		span.AddEvent("ineligible", trace.WithAttributes(attribute.String("agent", out.Agent), attribute.String("reason", out.Reason)))
	}
}

// candidateLines describes the best candidates, a line each. An event for each
// would double the cost of exporting the span.
func candidateLines(candidates []contract.Candidate) []string {
	lines := make([]string, min(len(candidates), tracedCandidates))
	for i, c := range candidates[:len(lines)] {
		lines[i] = fmt.Sprintf("%s: mean=%.3f stddev=%.3f score=%.3f observations=%d", c.Agent, c.Mean, c.StdDev, c.Score, c.Observations)
	}
	return lines
}
