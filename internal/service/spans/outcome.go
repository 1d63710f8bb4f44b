package spans

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
)

// Credit is a stored outcome for one agent in one cell.
type Credit struct {
	*event.Outcome
	// Decision is nil if the outcome stands alone.
	Decision      *history.Entry
	Before, After core.Belief
}

// Outcome gives a credit its span, in the trace of its decision. It repeats
// much of the decision, because a search needs all of its tags on one span.
func (t Tracer) Outcome(ctx context.Context, started time.Time, namespace string, c Credit) {
	misdelegated := c.Verdict == contract.VerdictMisdelegation
	ctx, links := Join(ctx, c.Decision)
	name := outcomeSpan
	if c.Hindsight {
		name = hindsightSpan
	}
	_, span := t.Start(ctx, named(name, c.Agent), trace.WithSpanKind(trace.SpanKindServer), trace.WithTimestamp(started),
		trace.WithLinks(links...), trace.WithAttributes(telemetry.Misdelegation.Bool(misdelegated)))
	defer span.End()
	if !span.IsRecording() {
		return
	}
	if misdelegated {
		span.SetStatus(codes.Error, "misdelegation: "+string(c.Cause))
	}
	span.SetAttributes(present(append(cellAttributes(c.Skill, c.Context.Labels()), t.decisionAttributes(c.Decision)...),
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
	setWork(span, c.Score, c.Usage())
	if c.Score != nil {
		span.AddEvent(evaluationEvent, trace.WithAttributes(
			attribute.String("gen_ai.evaluation.name", "success"),
			attribute.Float64("gen_ai.evaluation.score.value", *c.Score),
			attribute.String("gen_ai.evaluation.score.label", string(c.Verdict)),
		))
	}
	if !c.Hindsight {
		span.SetAttributes(beliefAttributes("cadmas.belief.before.", c.Before)...)
		span.SetAttributes(beliefAttributes("cadmas.belief.after.", c.After)...)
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

// Progress gives an interim report a span that covers the work it tells of.
func (t Tracer) Progress(ctx context.Context, ended time.Time, c Credit) {
	began := t.began(ended, c.LatencyMS)
	ctx, links := Join(ctx, c.Decision)
	_, span := t.Start(ctx, named(workSpan, c.Agent), trace.WithTimestamp(began), trace.WithLinks(links...))
	defer span.End(trace.WithTimestamp(atLeast(began, ended)))
	if span.IsRecording() {
		span.SetAttributes(present(t.jobAttributes(c.Decision, c.Agent, workSpan), attribute.String("cadmas.status", string(c.Status)))...)
		setWork(span, nil, c.Usage())
	}
}

func beliefAttributes(prefix string, b core.Belief) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.Float64(prefix+"mean", b.Mean()),
		attribute.Float64(prefix+"stddev", b.StdDev()),
		attribute.Int(prefix+"observations", b.Observations),
	}
}
