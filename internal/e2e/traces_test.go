package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"cadmas/internal/contract"
	"cadmas/internal/lab/audit"
	"cadmas/internal/testkit"
)

const tracesToken = "Authorization: Bearer traces-0123456789abcdef"

var withTracesToken = "CADMAS_TOKEN=" + strings.Fields(tracesToken)[2]

// tracedTurns returns a namespace's sure wrong turns.
func tracedTurns(t *testing.T, s *testkit.Sidecar, namespace string) (found []string) {
	var page contract.DecisionPage
	must(t, json.Unmarshal(s.Call(t, "GET /v1/decisions?verdict=misdelegation&namespace="+namespace, "", tracesToken).Body, &page))
	for _, d := range page.Decisions {
		for _, o := range d.Outcomes {
			if o.Verdict == contract.VerdictMisdelegation {
				found = append(found, testkit.WrongTurn(d.Session, o.Agent, o.BetterAgent))
			}
		}
	}
	return slices.Sorted(slices.Values(found))
}

// postSpans sends OTLP JSON to a sidecar or a Jaeger.
func postSpans(t *testing.T, url, line string) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/traces", strings.NewReader(line))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", strings.TrimPrefix(tracesToken, "Authorization: "))
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		t.Fatalf("got %s %s", response.Status, answer)
	}
}

func TestRecordedTracesGiveTheirWrongTurnsLive(t *testing.T) {
	t.Parallel()
	s, recordings := testkit.Start(t, testkit.Serve{}), testkit.Recordings(t)
	recordings = slices.DeleteFunc(recordings, func(r testkit.Recording) bool { return r.Possible })
	for i, r := range recordings {
		lines := slices.Concat(r.Lines, r.Lines)
		if i%2 == 1 {
			slices.Reverse(lines)
		}
		// One request, so that a busy machine cannot part the reversed spans by more than the receiver waits.
		var resources []string
		for _, line := range lines {
			line = strings.ReplaceAll(line, `{"key":"service.name"`, `{"key":"cadmas.namespace","value":{"stringValue":"`+r.Name+`"}},{"key":"service.name"`)
			resources = append(resources, strings.TrimSuffix(strings.TrimPrefix(line, `{"resourceSpans":[`), "]}"))
		}
		postSpans(t, s.URL, `{"resourceSpans":[`+strings.Join(resources, ",")+"]}")
	}
	testkit.Eventually(t, "the first findings", func() bool { return len(tracedTurns(t, s, recordings[0].Name)) == 2 })
	stop(t, s) // which stores whatever is left
	s = testkit.Start(t, testkit.Serve{Data: s.Data})
	for _, r := range recordings {
		if got := tracedTurns(t, s, r.Name); !slices.Equal(got, r.WrongTurns) {
			t.Errorf("%s gave %q", r.Name, got)
		}
	}
}

func TestSpansComeOverGRPCOnTheSamePortWithTheToken(t *testing.T) {
	t.Parallel()
	s, recording := testkit.Start(t, testkit.Serve{Env: []string{withTracesToken}}), testkit.Recordings(t)[0]
	conn, err := grpc.NewClient(strings.TrimPrefix(s.URL, "http://"), grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	client := collectorpb.NewTraceServiceClient(conn)
	if _, err := client.Export(t.Context(), &collectorpb.ExportTraceServiceRequest{}); status.Code(err) != codes.Unauthenticated {
		t.Errorf("without the token: %v", err)
	}
	ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", strings.TrimPrefix(tracesToken, "Authorization: "))
	for i, line := range recording.Lines {
		line = strings.ReplaceAll(line, "a minibar charge", "a charge on 4111 1111 1111 1111")
		options := []grpc.CallOption{grpc.UseCompressor(gzip.Name)}[:i%2]
		_, err := client.Export(ctx, &collectorpb.ExportTraceServiceRequest{ResourceSpans: testkit.ParseOTLP(t, line).GetResourceSpans()}, options...)
		must(t, err)
	}
	withSpan := func(span *tracepb.Span) *collectorpb.ExportTraceServiceRequest {
		return &collectorpb.ExportTraceServiceRequest{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{{Spans: []*tracepb.Span{span}}}}}}
	}
	if answer, err := client.Export(ctx, withSpan(&tracepb.Span{})); answer.GetPartialSuccess().GetRejectedSpans() != 1 {
		t.Errorf("a span without ids gave %v, %v", answer, err)
	}
	if _, err := client.Export(ctx, withSpan(&tracepb.Span{Name: strings.Repeat("x", 65<<20)})); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("a huge request gave %v", err)
	}

	testkit.Eventually(t, "the findings", func() bool { return slices.Equal(tracedTurns(t, s, "default"), recording.WrongTurns) })
	wantAll(t, string(s.Call(t, "GET /v1/sessions/h2", "", tracesToken).Body), "a charge on [card]")
	if got := testkit.As[contract.TraceStatus](t, http.StatusOK, s.Call(t, "GET /v1/traces", "", tracesToken)); got.Read != 10 || got.Rejected != 1 {
		t.Errorf("got %+v", got)
	}
}

func audited(t *testing.T, args ...string) (result audit.Result, found []string) {
	t.Helper()
	out, err := testkit.Run(t, append([]string{"audit", "--json"}, args...)...)
	if err != nil || json.Unmarshal([]byte(out), &result) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, w := range result.WrongTurns {
		found = append(found, testkit.WrongTurn(w.Session, w.Agent, w.BetterAgent))
	}
	return result, found
}

func TestProgramsWithoutCadmasGetTheirWrongTurnsBackInJaeger(t *testing.T) {
	t.Parallel()
	python := testkit.Program(t, filepath.Join(testkit.Root(), ".venv-traces/bin/python"))
	for _, program := range [][]string{{"adk", "handoffs"}, {"pydantic", "tools"}} {
		t.Run(program[0], func(t *testing.T) {
			t.Parallel()
			address := testkit.UnusedAddress(t)
			jaeger := testkit.StartForwardingJaeger(t, "http://"+address, strings.Fields(tracesToken)[2])
			s := testkit.Start(t, testkit.Serve{Args: []string{"--listen", address}, Env: []string{withTracesToken, "OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.HTTP, "OTEL_BSP_SCHEDULE_DELAY=100"}})
			cmd := exec.CommandContext(t.Context(), python, append([]string{filepath.Join(testkit.Root(), "internal/transport/otlp/testdata/hotel.py")}, program...)...)
			cmd.Env = append(os.Environ(), "PYTHONPATH=", "OTEL_EXPORTER_OTLP_ENDPOINT="+jaeger.HTTP)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}

			var traces []testkit.Trace
			testkit.Eventually(t, "two wrong turns in Jaeger", func() bool {
				traces = jaeger.Search(t, map[string]string{"cadmas.misdelegation": "true"})
				return len(traces) == 2
			})
			for _, trace := range traces {
				finding := trace.Spans[slices.IndexFunc(trace.Spans, func(s testkit.Span) bool { return s.Tags.Get("cadmas.misdelegation") == "true" })]
				above := finding
				for strings.Contains(fmt.Sprint(above.Tags), "cadmas.") {
					above = trace.Spans[slices.IndexFunc(trace.Spans, func(s testkit.Span) bool { return s.SpanID == above.References[0].SpanID })]
				}
				if want := []string{"execute_tool transfer_to_agent", "execute_tool ask_" + finding.Tags.Get("cadmas.agent")}; !slices.Contains(want, above.OperationName) {
					t.Errorf("the finding %+v is under %+v", finding, above)
				}
			}
			want := testkit.Recordings(t)[0].WrongTurns
			if result, got := audited(t, "--jaeger", jaeger.Query, "--since", "1h"); !slices.Equal(got, want) || result.Messages != 10 {
				t.Errorf("the audit gave %+v", result)
			}
			if got := tracedTurns(t, s, "default"); !slices.Equal(got, want) {
				t.Errorf("with its own spans sent back, the sidecar has %q", got)
			}
		})
	}
}

// AutoGen's recording has more traces than one answer of Jaeger's, and Strands' has its content in events.
func TestAnAuditReadsJaegersAPIAndItsDownloads(t *testing.T) {
	t.Parallel()
	for _, r := range testkit.Recordings(t) {
		if r.Name != "autogen-handoffs" && r.Name != "strands-handoffs" {
			continue
		}
		jaeger := testkit.StartJaeger(t)
		for _, line := range r.Lines {
			postSpans(t, jaeger.HTTP, line)
		}
		response, err := http.Get(jaeger.Query + "/api/traces?service=hotel&limit=1000&start=1&end=9000000000000000")
		must(t, err)
		download, err := io.ReadAll(response.Body)
		must(t, errors.Join(err, response.Body.Close()))
		for _, args := range [][]string{
			{testkit.WriteFile(t, "traces.json", string(download))},
			{"--jaeger", jaeger.Query, "--since", "2026-01-01T00:00:00Z", "--until", "2100-01-01T00:00:00Z"},
		} {
			if result, got := audited(t, args...); !slices.Equal(got, r.WrongTurns) || result.Messages != 10 || len(result.Traces.Notes) > 0 ||
				!strings.HasPrefix(result.WrongTurns[0].Text, "My bill") {
				t.Errorf("%s with %q gave %+v", r.Name, args, result)
			}
		}
	}
}
