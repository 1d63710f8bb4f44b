package service

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
)

// The spans that docs/reference/tracing.md describes.
const (
	handoffSpan = "cadmas.handoff"
	tagSpan     = "cadmas.tag"
	outcomeSpan = "cadmas.outcome"
	// hindsightSpan is a second, late span for an outcome whose verdict changed.
	hindsightSpan = "cadmas.hindsight"
)

// tracedCandidates bounds the agents that a handoff's span lists.
const tracedCandidates = 32

const traceParent = "traceparent"

func (s *Service) startHandoffSpan(ctx context.Context, h contract.Handoff) (context.Context, trace.Span) {
	if h.DryRun {
		return trace.ContextWithSpan(ctx, noop.Span{}), noop.Span{}
	}
	return s.tracer.Start(ctx, handoffSpan, trace.WithSpanKind(trace.SpanKindServer))
}

// startSpan starts a step of whatever ctx traces, and never a trace of its own.
func (s *Service) startSpan(ctx context.Context, name string) (context.Context, trace.Span) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ctx, noop.Span{}
	}
	return s.tracer.Start(ctx, name)
}

func traceTag(span trace.Span, t tag) {
	if span.IsRecording() {
		span.SetAttributes(cellAttributes(t.skill, t.context.Labels())...)
		span.SetAttributes(
			attribute.String("cadmas.tag.source", t.origin.Source),
			attribute.StringSlice("cadmas.tag.rules", t.origin.Rules),
			attribute.Float64("cadmas.tag.confidence", t.origin.Confidence),
		)
	}
}

// traceDecision describes a decision on its span, and notes the span in the
// decision so that the outcome can join it after any delay.
func (s *Service) traceDecision(ctx context.Context, span trace.Span, e *history.Entry) {
	if sc := span.SpanContext(); sc.IsValid() {
		carrier := propagation.MapCarrier{}
		propagation.TraceContext{}.Inject(ctx, carrier)
		e.TraceID, e.TraceParent = sc.TraceID().String(), carrier[traceParent]
	}
	if !span.IsRecording() {
		return
	}
	factors := make([]string, len(e.ChangedBy))
	for i, factor := range e.ChangedBy {
		factors[i] = string(factor)
	}
	span.SetAttributes(present(append(cellAttributes(e.Skill, e.Context), s.decisionAttributes(e)...),
		attribute.String("cadmas.namespace", e.Namespace),
		attribute.String("cadmas.agent", e.Chosen()),
		attribute.String("gen_ai.agent.name", e.Chosen()),
		attribute.Bool("cadmas.delegated", e.Delegated),
		attribute.Float64("cadmas.propensity", e.Propensity),
		attribute.StringSlice("cadmas.changed_by", factors),
		attribute.StringSlice("cadmas.candidates", candidateLines(e.Candidates)),
		attribute.String("cadmas.tag.source", e.Tag.Source),
		attribute.Bool("cadmas.degraded", e.Degraded),
		attribute.Bool("cadmas.loop", e.Loop),
	)...)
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

// traceOutcome gives a credit its span, in the trace of its decision. It repeats
// much of the decision, because a search needs all of its tags on one span.
func (s *Service) traceOutcome(ctx context.Context, started time.Time, namespace string, c *credit) {
	misdelegated := c.Verdict == contract.VerdictMisdelegation
	ctx, links := joinDecision(ctx, c.decision)
	name := outcomeSpan
	if c.Hindsight {
		name = hindsightSpan
	}
	_, span := s.tracer.Start(ctx, name, trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(started),
		trace.WithLinks(links...), trace.WithAttributes(telemetry.Misdelegation.Bool(misdelegated)))
	defer span.End()
	if !span.IsRecording() {
		return
	}
	if misdelegated {
		span.SetStatus(codes.Error, "misdelegation: "+string(c.Cause))
	}
	span.SetAttributes(present(append(cellAttributes(c.Skill, c.Context.Labels()), s.decisionAttributes(c.decision)...),
		attribute.String("cadmas.namespace", namespace),
		attribute.String("cadmas.outcome.id", c.ID),
		attribute.String("cadmas.agent", c.Agent),
		attribute.String("gen_ai.agent.name", c.Agent),
		attribute.String("gen_ai.agent.version", c.Revision),
		attribute.String("cadmas.status", string(c.Status)),
		attribute.String("cadmas.verdict", string(c.Verdict)),
		attribute.String("cadmas.cause", string(c.Cause)),
		attribute.String("cadmas.better_agent", c.BetterAgent),
		attribute.Bool("cadmas.hindsight", c.Hindsight),
		attribute.Bool("cadmas.learned", c.Learned),
	)...)
	for key, value := range map[string]*float64{
		"cadmas.score": c.Score, "gen_ai.evaluation.score.value": c.Score, "cadmas.cost": c.Cost, "cadmas.latency_ms": c.LatencyMS,
	} {
		if value != nil {
			span.SetAttributes(attribute.Float64(key, *value))
		}
	}
	if c.BetterAgent != "" {
		span.SetAttributes(attribute.Float64("cadmas.better_agent.probability", c.Probability))
	}
	if !c.Hindsight {
		span.SetAttributes(beliefAttributes("cadmas.belief.before.", c.before)...)
		span.SetAttributes(beliefAttributes("cadmas.belief.after.", c.after)...)
	}
}

// joinDecision returns a context in the decision's trace. If the caller is in
// another trace, its span becomes a link.
func joinDecision(ctx context.Context, d *history.Entry) (context.Context, []trace.Link) {
	caller := trace.SpanContextFromContext(ctx)
	if d == nil || d.TraceParent == "" || caller.IsValid() && caller.TraceID().String() == d.TraceID {
		return ctx, nil
	}
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceParent: d.TraceParent})
	if !caller.IsValid() {
		return ctx, nil
	}
	return ctx, []trace.Link{{SpanContext: caller}}
}

func cellAttributes(skill string, labels contract.Labels) []attribute.KeyValue {
	attributes := []attribute.KeyValue{attribute.String("cadmas.skill", skill)}
	for name, value := range labels {
		attributes = append(attributes, attribute.String("cadmas.context."+name, value))
	}
	return attributes
}

// decisionAttributes are on both of a decision's spans. d may be nil.
func (s *Service) decisionAttributes(d *history.Entry) []attribute.KeyValue {
	if d == nil {
		return nil
	}
	attributes := []attribute.KeyValue{
		attribute.String("cadmas.decision.id", d.ID),
		attribute.String("cadmas.reason", string(d.Reason)),
		attribute.String("cadmas.policy", d.Policy),
		attribute.String("cadmas.mode", string(d.Mode)),
		attribute.String("cadmas.from", d.From),
		attribute.String("cadmas.proposed", d.Proposed),
		attribute.String("cadmas.recommended", d.Recommended),
		attribute.String("gen_ai.conversation.id", d.Session),
	}
	if s.settings.TraceText {
		attributes = append(attributes, attribute.String("cadmas.task.text", d.Text))
	}
	return attributes
}

func beliefAttributes(prefix string, b core.Belief) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Float64(prefix+"mean", b.Mean()),
		attribute.Float64(prefix+"stddev", b.StdDev()),
		attribute.Int(prefix+"observations", b.Observations),
	}
}

// present joins attributes and leaves out the empty strings.
func present(some []attribute.KeyValue, more ...attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(append(some, more...), func(kv attribute.KeyValue) bool {
		return kv.Value.Type() == attribute.STRING && kv.Value.AsString() == ""
	})
}
