package spans

import (
	"slices"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/history"
)

// jobAttributes describe a decision and the agent that has it.
func (t Tracer) jobAttributes(d *history.Entry, agent, operation string) []attribute.KeyValue {
	return present(append(cellAttributes(d.Skill, d.Context), t.decisionAttributes(d)...),
		attribute.String("cadmas.namespace", d.Namespace),
		attribute.String("cadmas.agent", agent),
		attribute.String("gen_ai.agent.name", agent),
		attribute.String("gen_ai.operation.name", operation),
	)
}

func cellAttributes(skill string, labels contract.Labels) []attribute.KeyValue {
	attributes := []attribute.KeyValue{attribute.String("cadmas.skill", skill)}
	for name, value := range labels {
		attributes = append(attributes, attribute.String("cadmas.context."+name, value))
	}
	return attributes
}

// decisionAttributes are on both of a decision's spans. d may be nil.
func (t Tracer) decisionAttributes(d *history.Entry) []attribute.KeyValue {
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
	if t.Text {
		attributes = append(attributes, attribute.String("cadmas.task.text", d.Text))
	}
	return attributes
}

// setWork adds what is known of how well work went, and of what it took.
func setWork(span trace.Span, score *float64, u core.Usage) {
	setAmounts(span, map[string]*float64{"cadmas.score": score, "cadmas.cost": u.Cost, "cadmas.tokens": u.Tokens, "cadmas.latency_ms": u.LatencyMS})
}

// setAmounts adds those that are known.
func setAmounts(span trace.Span, amounts map[string]*float64) {
	for key, value := range amounts {
		if value != nil {
			span.SetAttributes(attribute.Float64(key, *value))
		}
	}
}

// present joins attributes and leaves out the empty strings.
func present(some []attribute.KeyValue, more ...attribute.KeyValue) []attribute.KeyValue {
	return slices.DeleteFunc(append(some, more...), func(kv attribute.KeyValue) bool {
		return kv.Value.Type() == attribute.STRING && kv.Value.AsString() == ""
	})
}
