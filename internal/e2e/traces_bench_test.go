package e2e

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"cadmas/internal/contract"
	"cadmas/internal/testkit"
)

// BenchmarkSpansBesideJaeger gives the same batches to a Jaeger and to two sidecars, and
// compares their processor time. For the first sidecar the spans belong to sessions that
// it refuses, so its time is the receiver's alone. The second stores and learns from them.
func BenchmarkSpansBesideJaeger(b *testing.B) {
	const copies = 15
	for b.Loop() {
		jaeger := testkit.StartJaeger(b)
		refusing, learning := testkit.Start(b, testkit.Serve{}), testkit.Start(b, testkit.Serve{})
		batches, spans := spanBatches(b, copies, "")
		unstorable, _ := spanBatches(b, copies, "\t")
		perSpan := func(pid int, url string, batches [][]byte, done func() bool) float64 {
			before := processorTime(b, pid)
			for _, batch := range batches {
				sendBatch(b, url, batch)
			}
			// It has finished once it is nearly idle.
			for last := -1.0; !done() || processorTime(b, pid)-last > 0.1; time.Sleep(3 * time.Second) {
				last = processorTime(b, pid)
			}
			return 1e6 * (processorTime(b, pid) - before) / float64(spans)
		}
		settled := func(s *testkit.Sidecar) func() bool {
			return func() bool {
				return testkit.As[contract.TraceStatus](b, http.StatusOK, s.Call(b, "GET /v1/traces", "")).Waiting == 0
			}
		}
		theirs := perSpan(jaeger.PID, jaeger.HTTP, batches, func() bool { return true })
		receiver := perSpan(refusing.PID(), refusing.URL, unstorable, settled(refusing))
		whole := perSpan(learning.PID(), learning.URL, batches, settled(learning))
		b.Logf("%d spans; processor time for each: Jaeger %.1f µs, the receiver %.1f µs, the whole sidecar %.1f µs", spans, theirs, receiver, whole)
		b.ReportMetric(theirs/receiver, "receiver/jaeger")
		b.ReportMetric(theirs/whole, "sidecar/jaeger")
	}
}

// spanBatches returns copies of every recording, each with traces and sessions of its own.
func spanBatches(b *testing.B, copies int, sessionSuffix string) (batches [][]byte, count int) {
	for i, r := range testkit.Recordings(b) {
		all := &tracepb.TracesData{}
		for _, line := range r.Lines {
			all.ResourceSpans = append(all.ResourceSpans, testkit.ParseOTLP(b, line).GetResourceSpans()...)
		}
		for n := range copies {
			batch := proto.CloneOf(all)
			for _, span := range testkit.Spans(batch) {
				binary.BigEndian.PutUint32(span.GetTraceId(), uint32(n))
				for _, a := range span.GetAttributes() {
					if a.GetKey() == "session.id" || strings.HasSuffix(a.GetKey(), "conversation.id") || strings.HasSuffix(a.GetKey(), "session_id") {
						a.Value.Value = &commonpb.AnyValue_StringValue{StringValue: fmt.Sprint(a.GetValue().GetStringValue(), "-", i, "-", n, sessionSuffix)}
					}
				}
				count++
			}
			encoded, _ := proto.Marshal(batch)
			batches = append(batches, encoded)
		}
	}
	return batches, count
}

func sendBatch(b *testing.B, url string, batch []byte) {
	for ; ; time.Sleep(100 * time.Millisecond) {
		response, err := http.Post(url+"/v1/traces", "application/x-protobuf", bytes.NewReader(batch))
		if err != nil {
			b.Fatal(err)
		}
		answer, _ := io.ReadAll(response.Body)
		if response.Body.Close(); response.StatusCode == http.StatusOK {
			return
		} else if response.StatusCode != http.StatusServiceUnavailable {
			b.Fatalf("got %s %q", response.Status, answer)
		}
	}
}

func processorTime(b *testing.B, pid int) float64 {
	times, err := (&process.Process{Pid: int32(pid)}).Times()
	if err != nil {
		b.Fatal(err)
	}
	return times.User + times.System
}
