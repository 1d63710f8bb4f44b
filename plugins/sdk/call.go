package sdk

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	pluginv1 "cadmas/api/plugin/v1"
)

// call runs a plugin's method inside the sidecar's trace. A panic costs this
// call alone.
func call[R any](ctx context.Context, traceparent string, wire *pluginv1.Task, method func(context.Context, Task) (R, error)) (result R, err error) {
	if traceparent != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent})
	}
	task := Task{Text: wire.GetText(), Skills: wire.GetSkills()}
	if metadata := wire.GetMetadataJson(); metadata != "" {
		if err := json.Unmarshal([]byte(metadata), &task.Metadata); err != nil {
			return result, fmt.Errorf("read the task's metadata: %w", err)
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			slog.ErrorContext(ctx, "panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return method(ctx, task)
}

// wireText makes s fit for protobuf, which refuses a whole message for one
// byte that is not UTF-8.
func wireText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// tracedHandler adds the trace's id to what is logged with a call's context.
type tracedHandler struct{ slog.Handler }

func (h tracedHandler) Handle(ctx context.Context, record slog.Record) error {
	if span := trace.SpanContextFromContext(ctx); span.IsValid() {
		record.AddAttrs(slog.String("trace_id", span.TraceID().String()))
	}
	return h.Handler.Handle(ctx, record)
}

func (h tracedHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return tracedHandler{h.Handler.WithAttrs(attrs)}
}

func (h tracedHandler) WithGroup(name string) slog.Handler {
	return tracedHandler{h.Handler.WithGroup(name)}
}
