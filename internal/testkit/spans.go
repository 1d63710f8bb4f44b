package testkit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
)

// Recording is what a real framework emitted for six conversations with two wrong turns.
type Recording struct {
	Name string
	// Lines are requests in OTLP JSON.
	Lines []string
	// WrongTurns are as [WrongTurn] spells them. If Possible, shape alone cannot make them sure.
	WrongTurns []string
	Possible   bool
}

// WrongTurn spells a wrong turn alike for every framework, some of whose agents have names such as "Billing Desk".
func WrongTurn(session, agent, better string) string {
	return strings.ReplaceAll(strings.ToLower(session+": "+agent+" for "+better), " desk", "")
}

// Recordings returns the project's own, of which the README's example is the first,
// and those in the folder that BENCHMARK_DATA names.
func Recordings(t testing.TB) (all []Recording) {
	t.Helper()
	own, _ := filepath.Glob(filepath.Join(Root(), "internal/transport/otlp/testdata/*.gz"))
	for _, path := range append([]string{filepath.Join(Root(), "examples/traces.jsonl")}, own...) {
		name := strings.Split(filepath.Base(path), ".")[0]
		wrong := []string{"h2: bookings for billing", "h5: housekeeping for bookings"}
		all = append(all, Recording{name, linesOf(t, path), wrong, strings.Contains(name, "tools-blind")})
	}
	if dir := os.Getenv("BENCHMARK_DATA"); dir != "" {
		others, _ := filepath.Glob(filepath.Join(dir, "traces/*.jsonl"))
		for _, path := range others {
			wrong := []string{"c2: sales for refunds", "c5: shipping for sales"}
			all = append(all, Recording{Name: filepath.Base(path), Lines: linesOf(t, path), WrongTurns: wrong})
		}
	}
	return all
}

func linesOf(t testing.TB, path string) []string {
	data, err := os.ReadFile(path)
	if unzipped, notGzip := gzip.NewReader(bytes.NewReader(data)); notGzip == nil {
		data, err = io.ReadAll(unzipped)
	}
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(data)), "\n")
}

var hexID = regexp.MustCompile(`Id":"[0-9a-f]{16,32}"`)

// ParseOTLP decodes OTLP JSON with protobuf's own library, which takes ids in base64.
func ParseOTLP(t testing.TB, line string) *tracepb.TracesData {
	t.Helper()
	line = hexID.ReplaceAllStringFunc(line, func(field string) string {
		id, _ := hex.DecodeString(field[len(`Id":"`) : len(field)-1])
		return `Id":"` + base64.StdEncoding.EncodeToString(id) + `"`
	})
	var data tracepb.TracesData
	if err := protojson.Unmarshal([]byte(line), &data); err != nil {
		t.Fatal(err)
	}
	return &data
}

// Spans returns a request's spans.
func Spans(data *tracepb.TracesData) (spans []*tracepb.Span) {
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			spans = append(spans, scope.GetSpans()...)
		}
	}
	return spans
}
