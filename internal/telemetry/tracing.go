// Package telemetry sends traces over OTLP, as the standard OTEL_* variables say.
package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	"golang.org/x/time/rate"
)

// Misdelegation is the attribute to search for. A span that starts with it set
// to true is exported whatever the sampler says.
const Misdelegation = attribute.Key("cadmas.misdelegation")

// flushPatience is how long a dead collector can hold up the end of the process.
const flushPatience = 3 * time.Second

// StartTracing returns a provider that records nothing unless an OTLP endpoint
// is set. Spans leave through a bounded queue, so a dead collector slows nothing.
func StartTracing(ctx context.Context, log *slog.Logger) (provider trace.TracerProvider, stop func(), err error) {
	if variable("ENDPOINT") == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return noop.NewTracerProvider(), func() {}, nil
	}
	sometimes := rate.Sometimes{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		sometimes.Do(func() { log.Warn("traces are not being exported", "error", err) })
	}))
	sampler, err := samplerFromEnvironment()
	if err != nil {
		return nil, nil, err
	}
	who, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "cadmas")), resource.WithFromEnv())
	if err != nil {
		return nil, nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w; write it as name=value,name=value", err)
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, nil, err
	}
	sdk := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(who), sdktrace.WithSampler(keepMisdelegations{sampler}))
	return sdk, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushPatience)
		defer cancel()
		if err := sdk.Shutdown(ctx); err != nil {
			log.Warn("the last spans were not exported", "error", err)
		}
	}, nil
}

// variable reads an OTLP setting for traces.
func variable(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch protocol := variable("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; use http/protobuf or grpc", protocol)
	}
}

// samplerFromEnvironment does what the SDK would, which offers no way to wrap
// the sampler that it reads.
func samplerFromEnvironment() (sdktrace.Sampler, error) {
	name := cmp.Or(strings.ToLower(os.Getenv("OTEL_TRACES_SAMPLER")), "parentbased_always_on")
	root, followParent := strings.CutPrefix(name, "parentbased_")
	var sampler sdktrace.Sampler
	switch root {
	case "always_on":
		sampler = sdktrace.AlwaysSample()
	case "always_off":
		sampler = sdktrace.NeverSample()
	case "traceidratio":
		ratio, err := strconv.ParseFloat(cmp.Or(os.Getenv("OTEL_TRACES_SAMPLER_ARG"), "1"), 64)
		if err != nil || ratio < 0 || ratio > 1 {
			return nil, fmt.Errorf("OTEL_TRACES_SAMPLER_ARG is %q; use a number from 0 to 1", os.Getenv("OTEL_TRACES_SAMPLER_ARG"))
		}
		sampler = sdktrace.TraceIDRatioBased(ratio)
	default:
		return nil, fmt.Errorf("OTEL_TRACES_SAMPLER is %q; use always_on, always_off or traceidratio, with or without parentbased_", name)
	}
	if followParent {
		sampler = sdktrace.ParentBased(sampler)
	}
	return sampler, nil
}

type keepMisdelegations struct{ sdktrace.Sampler }

func (k keepMisdelegations) ShouldSample(p sdktrace.SamplingParameters) sdktrace.SamplingResult {
	result := k.Sampler.ShouldSample(p)
	if slices.ContainsFunc(p.Attributes, func(kv attribute.KeyValue) bool { return kv.Key == Misdelegation && kv.Value.AsBool() }) {
		result.Decision = sdktrace.RecordAndSample
	}
	return result
}
