package e2e

import (
	"log/slog"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"cadmas/internal/service"
	"cadmas/internal/testkit"
	"cadmas/internal/transport/httpapi"
	"cadmas/internal/transport/otlp"
)

var parameter = regexp.MustCompile(`[:*]\w+|\{\w+\}`)

func spec(t *testing.T) *openapi3.T {
	t.Helper()
	spec, err := testkit.Spec()
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func TestTheSpecAndTheServerHaveTheSameRoutes(t *testing.T) {
	svc, err := service.InMemory(service.DefaultSettings(), service.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var served, described []string
	for _, route := range httpapi.Handler(httpapi.DefaultSettings(), httpapi.Parts{Service: svc, Log: slog.Default()}).Routes() {
		if route.Path != otlp.GRPCPath {
			served = append(served, route.Method+" "+parameter.ReplaceAllString(route.Path, "{}"))
		}
	}
	for path, item := range spec(t).Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+parameter.ReplaceAllString(path, "{}"))
		}
	}
	slices.Sort(served)
	slices.Sort(described)
	if !slices.Equal(served, described) {
		t.Errorf("served:\n%s\n\ndescribed:\n%s", strings.Join(served, "\n"), strings.Join(described, "\n"))
	}
}

func TestEveryExampleInTheSpecIsUnderstood(t *testing.T) {
	t.Parallel()
	s, paths := start(t), spec(t).Paths.Map()
	for _, method := range []string{"PUT", "PATCH", "POST", "GET", "DELETE"} {
		for _, path := range slices.Sorted(maps.Keys(paths)) {
			operation := paths[path].GetOperation(method)
			if operation == nil {
				continue
			}
			bodies := examples(operation)
			if len(bodies) == 0 {
				t.Errorf("%s %s has no example", method, path)
			}
			for _, body := range bodies {
				// An example may name an id that this sidecar never gave.
				answer := s.Call(t, method+" "+parameter.ReplaceAllString(path, "deep-reasoner")+requiredQuery(operation), body)
				if answer.Status >= 300 && (answer.Status != 404 || strings.Contains(string(answer.Body), "route_not_found")) {
					t.Errorf("%s %s %s: %s", method, path, body, answer.Body)
				}
			}
		}
	}
}

func requiredQuery(operation *openapi3.Operation) string {
	query := url.Values{}
	for _, p := range operation.Parameters {
		if example, ok := p.Value.Example.(string); ok && p.Value.Required && p.Value.In == "query" {
			query.Set(p.Value.Name, example)
		}
	}
	return "?" + query.Encode()
}

func examples(operation *openapi3.Operation) (bodies []string) {
	if operation.RequestBody == nil {
		return []string{""}
	}
	if lines := operation.RequestBody.Value.Content.Get("text/plain"); lines != nil {
		return []string{lines.Example.(string)}
	}
	media := operation.RequestBody.Value.Content.Get("application/json")
	if media.Example != nil {
		bodies = append(bodies, quoted(media.Example))
	}
	for _, example := range media.Examples {
		bodies = append(bodies, quoted(example.Value.Value))
	}
	return bodies
}
