// Package telemetry sends traces over OTLP, as the standard OTEL_* variables say.
package telemetry

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	"golang.org/x/time/rate"
)

// Misdelegation is the attribute to search for. A span that starts with it set
// to true is exported whatever the sampler says.
const Misdelegation = attribute.Key("cadmas.misdelegation")

// flushTimeout is how long a dead collector can hold up the end of the process.
const flushTimeout = 3 * time.Second

// StartTracing returns a provider that records nothing unless an OTLP endpoint
// is set. Spans leave through a bounded queue, so a dead collector slows nothing.
//
// No setting stops the start, since a platform often gives the same variables to
// programs in many languages. As the specification asks, one that cannot be
// followed is ignored with a warning.
func StartTracing(ctx context.Context, log *slog.Logger) (provider trace.TracerProvider, stop func()) {
	env := environment{log}
	if !env.tracingIsOn() {
		return noop.NewTracerProvider(), func() {}
	}
	// The SDK reads the sampler and the resource again, and would repeat the warnings.
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Debug("OpenTelemetry's setup", "error", err) }))
	exporter, err := env.exporter(ctx)
	if err != nil {
		log.Warn("tracing is off; check the OTEL_EXPORTER_OTLP_* variables", "error", err)
		return noop.NewTracerProvider(), func() {}
	}
	sdk := sdktrace.NewTracerProvider(
		sdktrace.WithBatcher(exporter, env.batching()...),
		sdktrace.WithResource(env.resource(ctx)),
		sdktrace.WithIDGenerator(ids{}),
		sdktrace.WithSampler(keepMisdelegations{env.sampler()}),
	)
	sometimes := rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		sometimes.Do(func() { log.Warn("traces are not being exported", "error", err) })
	}))
	return sdk, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := sdk.Shutdown(ctx); err != nil {
			log.Warn("the last spans were not exported", "error", err)
		}
	}
}

type keepMisdelegations struct{ sdktrace.Sampler }

func (k keepMisdelegations) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	result := k.Sampler.ShouldSample(p)
	if slices.ContainsFunc(p.Attributes, func(kv attribute.KeyValue) bool { return kv.Key == Misdelegation && kv.Value.AsBool() }) {
		result.Decision = sdktrace.RecordAndSample
	}
	return result
}
