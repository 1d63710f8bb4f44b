package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/status"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/plugins/sdk"
)

const maxRules = 64

func wireTask(task sdk.Task) (*pluginv1.Task, error) {
	wire := &pluginv1.Task{Text: wireText(task.Text), Skills: make([]string, len(task.Skills))}
	for i, skill := range task.Skills {
		wire.Skills[i] = wireText(skill)
	}
	if len(task.Metadata) > 0 {
		metadata, err := json.Marshal(task.Metadata)
		if err != nil {
			return nil, fmt.Errorf("encode the task's metadata: %w", err)
		}
		wire.MetadataJson = wireText(string(metadata))
	}
	return wire, nil
}

// wireText makes s fit for protobuf: one byte that is not UTF-8 would end the
// stream for every caller.
func wireText(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// readTag refuses what breaks the protocol. Whether the labels make a context
// is for the service to say.
func readTag(wire *pluginv1.Tag) (sdk.Tag, error) {
	if strings.TrimSpace(wire.GetSkill()) == "" {
		return sdk.Tag{}, errors.New("its tag has no skill")
	}
	if c := wire.GetConfidence(); !isFraction(c) {
		return sdk.Tag{}, fmt.Errorf("its confidence %v is not from 0 to 1", c)
	}
	rules := wire.GetRules()[:min(len(wire.GetRules()), maxRules)]
	for i, rule := range rules {
		rules[i] = firstLine(rule)
	}
	return sdk.Tag{Skill: wire.GetSkill(), Context: wire.GetContext(), Confidence: wire.GetConfidence(), Rules: rules}, nil
}

// isFraction is false for NaN.
func isFraction(x float64) bool { return x >= 0 && x <= 1 }

func traceparent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

// plain strips gRPC's framing from a plugin's error.
func plain(err error) error { return errors.New(firstLine(status.Convert(err).Message())) }
