package testkit

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"testing"
)

// Jaeger is a real Jaeger v2 that keeps traces in memory.
type Jaeger struct {
	// GRPC and HTTP are its OTLP endpoints, and Query serves its pages and its API.
	GRPC, HTTP, Query string
}

// jaegerConfig names every listener, since the defaults are not all on loopback.
const jaegerConfig = `
extensions:
  jaeger_storage: {backends: {traces: {memory: {max_traces: 100000}}}}
  jaeger_query: {storage: {traces: traces}, http: {endpoint: %q}, grpc: {endpoint: %q}}
receivers:
  otlp: {protocols: {grpc: {endpoint: %q}, http: {endpoint: %q}}}
exporters:
  jaeger_storage_exporter: {trace_storage: traces}
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines: {traces: {receivers: [otlp], exporters: [jaeger_storage_exporter]}}
  telemetry: {metrics: {level: none}}
`

// StartJaeger runs the jaeger on PATH until the test ends.
func StartJaeger(t testing.TB) *Jaeger {
	t.Helper()
	program := Program(t, "jaeger")
	query, grpc, web := UnusedAddress(t), UnusedAddress(t), UnusedAddress(t)
	config := WriteFile(t, "jaeger.yaml", fmt.Sprintf(jaegerConfig, query, UnusedAddress(t), grpc, web))
	cmd, log := exec.CommandContext(t.Context(), program, "--config", config), &transcript{}
	cmd.Env, cmd.Stderr = []string{"OTEL_TRACES_SAMPLER=always_off"}, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("jaeger printed:\n%s", log)
		}
	})
	Eventually(t, "Jaeger to listen", func() bool { return listens(query) && listens(grpc) && listens(web) })
	return &Jaeger{GRPC: "http://" + grpc, HTTP: "http://" + web, Query: "http://" + query}
}

// UnusedAddress returns a loopback address that nothing listened on just now.
func UnusedAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// Trace is a trace as Jaeger gives it.
type Trace struct {
	TraceID string
	Spans   []Span
}

// Span is one span of a Trace.
type Span struct {
	SpanID, OperationName string
	References            []struct{ RefType, TraceID, SpanID string }
	Tags                  Tags
}

// Tags are a span's attributes.
type Tags []struct {
	Key   string
	Value any
}

// Get returns a tag as Jaeger's search spells it, or "".
func (tags Tags) Get(key string) string {
	for _, tag := range tags {
		if tag.Key == key {
			return fmt.Sprint(tag.Value)
		}
	}
	return ""
}

// Span returns the first span with this name, or an empty one.
func (t Trace) Span(name string) Span {
	for _, span := range t.Spans {
		if span.OperationName == name {
			return span
		}
	}
	return Span{}
}

// Search returns the sidecar's traces that have a span with all of these tags.
func (j *Jaeger) Search(t testing.TB, tags map[string]string) []Trace {
	t.Helper()
	query := url.Values{"service": {"cadmas"}, "limit": {"1000"}}
	for key, value := range tags {
		query.Add("tag", key+":"+value)
	}
	response, err := http.Get(j.Query + "/api/traces?" + query.Encode())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var found struct{ Data []Trace }
	if err := json.NewDecoder(response.Body).Decode(&found); err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("search Jaeger: %s, %v", response.Status, err)
	}
	return found.Data
}
