package testkit

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"testing"
)

// Jaeger is a real Jaeger v2 that keeps traces in memory.
type Jaeger struct {
	// GRPC and HTTP are its OTLP endpoints, and Query serves its pages and its API.
	GRPC, HTTP, Query string
	PID               int
}

// StartJaeger runs the jaeger on PATH until the test ends. It only stores what it gets.
func StartJaeger(t testing.TB) *Jaeger {
	t.Helper()
	return startJaeger(t, "", "service.pipelines.traces.processors=[]", "service.pipelines.traces.exporters=[jaeger_storage_exporter]")
}

// StartForwardingJaeger runs Jaeger as the Compose file does, so that it also sends all spans to a sidecar.
func StartForwardingJaeger(t testing.TB, sidecar, token string) *Jaeger {
	t.Helper()
	return startJaeger(t, token, "exporters.otlphttp.endpoint="+sidecar)
}

func startJaeger(t testing.TB, token string, settings ...string) *Jaeger {
	t.Helper()
	program := Program(t, "jaeger")
	query, grpc, web := UnusedAddress(t), UnusedAddress(t), UnusedAddress(t)
	args := []string{"--config", filepath.Join(Root(), "deploy", "jaeger.yaml")}
	for _, setting := range append(settings, // every listener moves to loopback
		"extensions.jaeger_query.http.endpoint="+query, "extensions.jaeger_query.grpc.endpoint="+UnusedAddress(t),
		"receivers.otlp.protocols.grpc.endpoint="+grpc, "receivers.otlp.protocols.http.endpoint="+web) {
		args = append(args, "--set", setting)
	}
	cmd, log := exec.CommandContext(t.Context(), program, args...), &transcript{}
	cmd.Env, cmd.Stderr = []string{"OTEL_TRACES_SAMPLER=always_off", "CADMAS_TOKEN=" + token}, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if _ = cmd.Wait(); t.Failed() {
			t.Logf("jaeger printed:\n%s", log)
		}
	})
	Eventually(t, "Jaeger to listen", func() bool { return listens(query) && listens(grpc) && listens(web) })
	return &Jaeger{GRPC: "http://" + grpc, HTTP: "http://" + web, Query: "http://" + query, PID: cmd.Process.Pid}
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
