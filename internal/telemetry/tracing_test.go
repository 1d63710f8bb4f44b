package telemetry

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestNoTracingVariableStopsTheStart(t *testing.T) {
	const protobuf, json = "application/x-protobuf", "application/json"
	for _, c := range []struct {
		variables string
		// sent is how the span reaches the collector, if it does.
		sent, holding, warning string
	}{
		{"", protobuf, "cadmas", ""},
		{"EXPORTER_OTLP_PROTOCOL=http/json", json, "", ""},
		{"EXPORTER_OTLP_PROTOCOL=grpc EXPORTER_OTLP_TRACES_PROTOCOL=HTTP/JSON", json, "", ""},
		{"EXPORTER_OTLP_PROTOCOL=GRPC", "gRPC", "", ""},
		{"EXPORTER_OTLP_PROTOCOL=thrift", protobuf, "", "OTEL_EXPORTER_OTLP_PROTOCOL"},
		{"TRACES_SAMPLER=xray TRACES_SAMPLER_ARG=endpoint=localhost:2000", protobuf, "", "OTEL_TRACES_SAMPLER"},
		{"TRACES_SAMPLER=parentbased_jaeger_remote", protobuf, "", "OTEL_TRACES_SAMPLER"},
		{"TRACES_SAMPLER=ALWAYS_OFF", "", "", ""},
		{"TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=0", "", "", ""},
		{"TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=10%", protobuf, "", "OTEL_TRACES_SAMPLER_ARG"},
		{"TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=NaN", protobuf, "", "OTEL_TRACES_SAMPLER_ARG"},
		{"RESOURCE_ATTRIBUTES=team=support,", protobuf, "support", "OTEL_RESOURCE_ATTRIBUTES"},
		{"TRACES_EXPORTER=NONE", "", "", ""},
		{"TRACES_EXPORTER=console,otlp", protobuf, "", "OTEL_TRACES_EXPORTER"},
		{"BSP_MAX_QUEUE_SIZE=-1", protobuf, "", "OTEL_BSP_MAX_QUEUE_SIZE"},
		{"BSP_MAX_EXPORT_BATCH_SIZE=-1", protobuf, "", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE"},
		{"BSP_SCHEDULE_DELAY=5s", protobuf, "", "OTEL_BSP_SCHEDULE_DELAY"},
	} {
		t.Run(c.variables, func(t *testing.T) {
			sent, body, log := exportOneSpan(t, c.variables)
			if sent != c.sent || !strings.Contains(body, c.holding) {
				t.Errorf("the collector got %q: %q", sent, body)
			}
			if c.warning == "" && log != "" || c.warning != "" && (strings.Count(log, "\n") != 1 || !strings.Contains(log, c.warning)) {
				t.Errorf("want one warning about %q, if anything; got:\n%s", c.warning, log)
			}
		})
	}
}

func exportOneSpan(t *testing.T, variables string) (sent, body, log string) {
	collector := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, _ := io.ReadAll(r.Body)
		sent, body = r.Header.Get("Content-Type"), string(data)
		if strings.HasPrefix(sent, "application/grpc") {
			sent = "gRPC"
			w.Header().Set("Content-Type", "application/grpc")
			w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
			_, _ = w.Write(make([]byte, 5)) // the frame of an empty message
		}
	}))
	collector.Config.Protocols = new(http.Protocols)
	collector.Config.Protocols.SetHTTP1(true)
	collector.Config.Protocols.SetUnencryptedHTTP2(true)
	collector.Start()
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
	for pair := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv("OTEL_"+name, value)
	}
	var warnings bytes.Buffer
	provider, stop := StartTracing(t.Context(), slog.New(slog.NewTextHandler(&warnings, nil)))
	_, span := provider.Tracer("test").Start(t.Context(), "handoff")
	span.End()
	stop()
	collector.Close()
	return sent, body, warnings.String()
}
