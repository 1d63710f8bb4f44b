package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
)

// The spans that docs/reference/tracing.md describes. The agent's name follows each but the tag's.
const (
	handoffSpan   = "cadmas.handoff"
	tagSpan       = "cadmas.tag"
	outcomeSpan   = "cadmas.outcome"
	wrongTurnSpan = "cadmas.wrong_turn"
	// workSpan is a stretch of a job's work, under the name that the GenAI conventions give it.
	workSpan = "invoke_agent"
	// hindsightSpan is a second, late span for an outcome whose verdict changed.
	hindsightSpan = "cadmas.hindsight"

	evaluationEvent = "gen_ai.evaluation.result"
)

func named(operation, subject string) string { return strings.TrimSpace(operation + " " + subject) }

// tracedCandidates bounds the agents that a handoff's span lists.
const tracedCandidates = 32

const traceParent = "traceparent"

// traceParentOf names the span in ctx, so that later work can join it.
func traceParentOf(ctx context.Context) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceParent]
}

func withTraceParent(ctx context.Context, parent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceParent: parent})
}

// startHandoffSpan starts it in the caller's trace or, if there is none, in the session's.
func (s *Service) startHandoffSpan(ctx context.Context, h contract.Handoff) (_ context.Context, end func()) {
	if h.DryRun {
		return trace.ContextWithSpan(ctx, noop.Span{}), func() {}
	}
	if s.tracing && h.Session != "" {
		ctx = telemetry.WithTraceID(ctx, telemetry.SessionTrace(h.Namespace, h.Session))
	}
	began, dated := time.Now(), time.Now()
	if h.ID != "" { // an observed handoff is told of later
		dated = s.timeOf(h)
	}
	ctx, span := s.tracer.Start(ctx, handoffSpan, trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(dated))
	return ctx, func() { span.End(trace.WithTimestamp(atLeast(dated, dated.Add(time.Since(began))))) }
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
func (s *Service) traceDecision(ctx context.Context, e *history.Entry) {
	span := trace.SpanFromContext(ctx)
	if sc := span.SpanContext(); sc.IsValid() {
		e.TraceID, e.TraceParent = sc.TraceID().String(), traceParentOf(ctx)
	}
	if !span.IsRecording() {
		return
	}
	factors := make([]string, len(e.ChangedBy))
	for i, factor := range e.ChangedBy {
		factors[i] = string(factor)
	}
	span.SetName(named(handoffSpan, e.Chosen()))
	span.SetAttributes(present(s.jobAttributes(e, e.Chosen(), "handoff"),
		attribute.Bool("cadmas.delegated", e.Delegated),
		attribute.Float64("cadmas.propensity", e.Propensity),
		attribute.StringSlice("cadmas.changed_by", factors),
		attribute.StringSlice("cadmas.candidates", candidateLines(e.Candidates)),
		attribute.String("cadmas.plan", explain.Plan(e.Plan)),
		attribute.String("cadmas.tag.source", e.Tag.Source),
		attribute.Bool("cadmas.degraded", e.Degraded),
		attribute.Bool("cadmas.loop", e.Loop),
	)...)
	if t := e.Triage; t != nil {
		span.SetAttributes(attribute.String("cadmas.triage.agent", t.Agent), attribute.Float64("cadmas.triage.confidence", t.Confidence))
		if s.settings.TraceText { // they are the user's own words
			span.SetAttributes(attribute.StringSlice("cadmas.triage.words", t.Words))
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

// traceOutcome gives a credit its span, in the trace of its decision. It repeats
// much of the decision, because a search needs all of its tags on one span.
func (s *Service) traceOutcome(ctx context.Context, started time.Time, namespace string, c *credit) {
	misdelegated := c.Verdict == contract.VerdictMisdelegation
	ctx, links := joinDecision(ctx, c.job.Entry)
	name := outcomeSpan
	if c.Hindsight {
		name = hindsightSpan
	}
	_, span := s.tracer.Start(ctx, named(name, c.Agent), trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(started),
		trace.WithLinks(links...), trace.WithAttributes(telemetry.Misdelegation.Bool(misdelegated)))
	defer span.End()
	if !span.IsRecording() {
		return
	}
	if misdelegated {
		span.SetStatus(codes.Error, "misdelegation: "+string(c.Cause))
	}
	span.SetAttributes(present(append(cellAttributes(c.Skill, c.Context.Labels()), s.decisionAttributes(c.job.Entry)...),
		attribute.String("cadmas.namespace", namespace),
		attribute.String("cadmas.outcome.id", c.ID),
		attribute.String("cadmas.agent", c.Agent),
		attribute.String("gen_ai.agent.name", c.Agent),
		attribute.String("gen_ai.agent.version", c.Revision),
		attribute.String("cadmas.status", string(c.Status)),
		attribute.String("cadmas.source", string(cmp.Or(c.Source, contract.FromProgram))),
		attribute.Bool("cadmas.learned", c.Learned),
	)...)
	setFinding(span, contract.Finding(c.Finding))
	setAmounts(span, map[string]*float64{"cadmas.score": c.Score, "cadmas.cost": c.Cost, "cadmas.tokens": c.Tokens, "cadmas.latency_ms": c.LatencyMS})
	if c.Score != nil {
		span.AddEvent(evaluationEvent, trace.WithAttributes(
			attribute.String("gen_ai.evaluation.name", "success"),
			attribute.Float64("gen_ai.evaluation.score.value", *c.Score),
			attribute.String("gen_ai.evaluation.score.label", string(c.Verdict)),
		))
	}
	if !c.Hindsight {
		span.SetAttributes(beliefAttributes("cadmas.belief.before.", c.before)...)
		span.SetAttributes(beliefAttributes("cadmas.belief.after.", c.after)...)
	}
}

// setFinding puts a verdict and its grounds on a span.
func setFinding(span trace.Span, f contract.Finding) {
	span.SetAttributes(present(nil,
		attribute.String("cadmas.verdict", string(f.Verdict)),
		attribute.String("cadmas.cause", string(f.Cause)),
		attribute.String("cadmas.why", string(f.Why)),
		attribute.String("cadmas.better_agent", f.BetterAgent),
		attribute.String("cadmas.resolver", f.Resolver),
		attribute.Bool("cadmas.hindsight", f.Hindsight),
	)...)
	setAmounts(span, map[string]*float64{"cadmas.wasted.cost": f.WastedCost, "cadmas.wasted.tokens": f.WastedTokens, "cadmas.wasted.ms": f.WastedMS})
	if f.Probability > 0 {
		span.SetAttributes(attribute.Float64("cadmas.better_agent.probability", f.Probability))
	}
}

// traceProgress gives an interim report a span that covers the work it tells of, unless its steps have one.
func (s *Service) traceProgress(ctx context.Context, ended time.Time, _ string, c *credit) {
	if c.job.Reading != nil && c.job.Reading.Reported {
		return
	}
	began := s.began(ended, c.LatencyMS)
	ctx, links := joinDecision(ctx, c.job.Entry)
	_, span := s.tracer.Start(ctx, named(workSpan, c.Agent), trace.WithTimestamp(began), trace.WithLinks(links...))
	defer span.End(trace.WithTimestamp(atLeast(began, ended)))
	if span.IsRecording() {
		span.SetAttributes(present(s.jobAttributes(c.job.Entry, c.Agent, workSpan), attribute.String("cadmas.status", string(c.Status)))...)
		setAmounts(span, map[string]*float64{"cadmas.cost": c.Cost, "cadmas.tokens": c.Tokens, "cadmas.latency_ms": c.LatencyMS})
	}
}

// jobAttributes describe a decision and the agent that has it.
func (s *Service) jobAttributes(d *history.Entry, agent, operation string) []attribute.KeyValue {
	return present(append(cellAttributes(d.Skill, d.Context), s.decisionAttributes(d)...),
		attribute.String("cadmas.namespace", d.Namespace),
		attribute.String("cadmas.agent", agent),
		attribute.String("gen_ai.agent.name", agent),
		attribute.String("gen_ai.operation.name", operation),
	)
}

// setAmounts adds those that are known.
func setAmounts(span trace.Span, amounts map[string]*float64) {
	for key, value := range amounts {
		if value != nil {
			span.SetAttributes(attribute.Float64(key, *value))
		}
	}
}

// joinDecision returns a context in the decision's trace. If the caller is in
// another trace, its span becomes a link.
func joinDecision(ctx context.Context, d *history.Entry) (context.Context, []trace.Link) {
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
		attribute.String("cadmas.group", string(d.Group)),
		attribute.String("cadmas.from", d.From),
		attribute.String("cadmas.proposed", d.Proposed),
		attribute.String("cadmas.recommended", d.Recommended),
		attribute.String("gen_ai.conversation.id", d.Session),
	}
	if d.Attempts > 1 {
		attributes = append(attributes, attribute.Int("cadmas.attempt", len(d.Failed)+1), attribute.StringSlice("cadmas.failed", d.Failed))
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
