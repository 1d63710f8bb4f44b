package spans

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
)

// stop stands in a span for the null formation.
const stop core.Formation = "stop"

// Plan describes a plan on its span, and notes the span in the plan.
func (t Tracer) Plan(ctx context.Context, span trace.Span, p *history.Plan) {
	if sc := span.SpanContext(); sc.IsValid() {
		p.TraceID, p.TraceParent = sc.TraceID().String(), telemetry.TraceParent(ctx)
	}
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(t.planAttributes(p)...)
	for _, role := range p.Roles {
		attributes := []attribute.KeyValue{attribute.String("name", role.Name), attribute.Float64("activation", role.Activation)}
		if role.Agent != nil {
			attributes = append(attributes, attribute.String("agent", *role.Agent))
		}
		span.AddEvent("role", trace.WithAttributes(attributes...))
	}
	edges := make([]string, len(p.Edges))
	for i, edge := range p.Edges {
		edges[i] = edge.From + " → " + edge.To
	}
	span.SetAttributes(attribute.StringSlice("cadmas.team.edges", edges), attribute.StringSlice("cadmas.candidates", candidateLines(p.Candidates)))
}

// TeamOutcome gives a team's outcome its span, in the trace of its plan.
func (t Tracer) TeamOutcome(ctx context.Context, p *history.Plan, c Credit) {
	ctx, links := Join(ctx, c.Decision)
	_, span := t.Start(ctx, teamOutcomeSpan, trace.WithSpanKind(trace.SpanKindServer), trace.WithLinks(links...))
	defer span.End()
	span.SetAttributes(present(t.planAttributes(p),
		attribute.String("cadmas.outcome.id", c.ID),
		attribute.String("cadmas.status", string(c.Status)),
		attribute.String("cadmas.verdict", string(c.Verdict)),
	)...)
	setWork(span, c.Score, c.Usage())
}

// planAttributes are on both of a plan's spans.
func (t Tracer) planAttributes(p *history.Plan) []attribute.KeyValue {
	attributes := present(cellAttributes(p.Skill, p.Context),
		attribute.String("cadmas.namespace", p.Namespace),
		attribute.String("cadmas.team.id", p.ID),
		attribute.String("cadmas.team.backbone", p.Backbone),
		attribute.String("cadmas.team.method", p.Method),
		attribute.String("cadmas.team.reason", p.Reason),
		attribute.String("cadmas.team.formation", string(*cmp.Or(p.Formation, new(stop)))),
		attribute.String("cadmas.team.formation_reason", string(p.FormationReason)),
		attribute.String("cadmas.team.planned_formation", string(p.PlannedFormation)),
		attribute.Float64("cadmas.team.predicted_success", p.PredictedSuccess),
		attribute.Int("cadmas.team.size", len(p.Roles)),
		attribute.Int("cadmas.team.rounds", p.Rounds),
	)
	if p.Attempts > 1 {
		attributes = append(attributes, attribute.Int("cadmas.attempt", p.Attempt), attribute.StringSlice("cadmas.failed", p.Failed))
	}
	if t.Text {
		attributes = append(attributes, attribute.String("cadmas.task.text", p.Text))
	}
	return attributes
}
