package telemetry

import (
	"context"
	"crypto/rand"
	"crypto/sha256"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// SessionTrace is the trace of a conversation whose program has none of its own.
func SessionTrace(namespace, session string) trace.TraceID {
	sum := sha256.Sum256([]byte(namespace + "\x00" + session))
	return trace.TraceID(sum[:16])
}

type traceIDKey struct{}

// WithTraceID has a span that starts without a parent join a trace. The sampler
// decides on it as on any root, which a made-up parent would prevent.
func WithTraceID(ctx context.Context, id trace.TraceID) context.Context {
	return context.WithValue(ctx, traceIDKey{}, id)
}

// TraceParent names the span in ctx as the W3C header does, so that other work can join it.
func TraceParent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier["traceparent"]
}

// ids makes random ids, unless the context has a trace's.
type ids struct{}

func (g ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	id, _ := ctx.Value(traceIDKey{}).(trace.TraceID)
	if !id.IsValid() {
		rand.Read(id[:])
	}
	return id, g.NewSpanID(ctx, id)
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	rand.Read(id[:])
	return id
}
