package telemetry

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// environment reads the OTEL_* variables that the SDK leaves to its caller, or
// does not check.
type environment struct{ log *slog.Logger }

func (e environment) ignore(name, advice string) {
	e.log.Warn("a tracing variable is ignored; "+advice, "variable", name, "value", os.Getenv(name))
}

// word reads a variable in which case and surrounding space do not matter.
func word(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

// otlpVariable returns the name of the variable that gives a setting for traces.
func otlpVariable(setting string) string {
	if name := "OTEL_EXPORTER_OTLP_TRACES_" + setting; word(name) != "" {
		return name
	}
	return "OTEL_EXPORTER_OTLP_" + setting
}

func (e environment) tracingIsOn() bool {
	const name = "OTEL_TRACES_EXPORTER"
	exporters := word(name)
	if word(otlpVariable("ENDPOINT")) == "" || word("OTEL_SDK_DISABLED") == "true" || exporters == "none" {
		return false
	}
	if strings.Trim(cmp.Or(exporters, "otlp"), ", ") != "otlp" {
		e.ignore(name, "spans go over OTLP alone, unless it is none")
	}
	return true
}

func (e environment) exporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	encoding := otlptracehttp.EncodingProtobuf
	switch name := otlpVariable("PROTOCOL"); word(name) {
	case "grpc":
		return otlptracegrpc.New(ctx)
	case "http/json":
		encoding = otlptracehttp.EncodingJSON
	case "", "http/protobuf":
	default:
		e.ignore(name, "use http/protobuf, http/json or grpc")
	}
	return otlptracehttp.New(ctx, otlptracehttp.WithEncoding(encoding))
}

// batching restores the default of each number that is out of range. The SDK
// would panic on a negative size, and spin on a delay of zero.
func (e environment) batching() (options []sdktrace.BatchSpanProcessorOption) {
	for name, byDefault := range map[string]sdktrace.BatchSpanProcessorOption{
		"OTEL_BSP_MAX_QUEUE_SIZE":        sdktrace.WithMaxQueueSize(sdktrace.DefaultMaxQueueSize),
		"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": sdktrace.WithMaxExportBatchSize(sdktrace.DefaultMaxExportBatchSize),
		"OTEL_BSP_SCHEDULE_DELAY":        sdktrace.WithBatchTimeout(sdktrace.DefaultScheduleDelay * time.Millisecond),
	} {
		if n, _ := strconv.Atoi(word(name)); n < 1 && word(name) != "" {
			e.ignore(name, "use a whole number above 0")
			options = append(options, byDefault)
		}
	}
	return options
}

func (e environment) resource(ctx context.Context) *resource.Resource {
	found, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "cadmas")), resource.WithFromEnv())
	if err != nil {
		e.log.Warn("a part of OTEL_RESOURCE_ATTRIBUTES is ignored; write it as name=value,name=value", "error", err)
	}
	return found
}

// sampler does what the SDK would, which offers no way to wrap the sampler that
// it reads.
func (e environment) sampler() sdktrace.Sampler {
	const name = "OTEL_TRACES_SAMPLER"
	root, followParent := strings.CutPrefix(cmp.Or(word(name), "parentbased_always_on"), "parentbased_")
	sampler := sdktrace.AlwaysSample()
	switch root {
	case "always_on":
	case "always_off":
		sampler = sdktrace.NeverSample()
	case "traceidratio":
		sampler = sdktrace.TraceIDRatioBased(e.samplingRatio())
	default:
		e.ignore(name, "use always_on, always_off or traceidratio, with or without parentbased_")
		followParent = true
	}
	if followParent {
		return sdktrace.ParentBased(sampler)
	}
	return sampler
}

func (e environment) samplingRatio() float64 {
	const name = "OTEL_TRACES_SAMPLER_ARG"
	ratio, err := strconv.ParseFloat(cmp.Or(word(name), "1"), 64)
	if err == nil && ratio >= 0 && ratio <= 1 {
		return ratio
	}
	e.ignore(name, "use a number from 0 to 1")
	return 1
}
