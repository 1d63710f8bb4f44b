package testkit

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"

	"cadmas/api"
)

// Spec returns api/openapi.yaml, checked, and without its servers so that it
// fits any address.
var Spec = sync.OnceValues(func() (*openapi3.T, error) {
	loader := openapi3.NewLoader()
	spec, err := loader.LoadFromData(api.OpenAPI)
	if err != nil {
		return nil, err
	}
	spec.Servers = nil
	return spec, spec.Validate(loader.Context)
})

var router = sync.OnceValues(func() (routers.Router, error) {
	spec, err := Spec()
	if err != nil {
		return nil, err
	}
	return gorillamux.NewRouter(spec)
})

const jsonLines = "application/jsonl"

// Answer is an HTTP response.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// As decodes an answer that must have this status.
func As[T any](t testing.TB, status int, a Answer) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(a.Body, &value); err != nil || a.Status != status {
		t.Fatalf("got %d %.500s, want %d", a.Status, a.Body, status)
	}
	return value
}

// Call sends a request such as "POST /v1/handoffs", with headers as "Name: value".
// It fails the test if the answer, or a request that was accepted, disagrees with
// api/openapi.yaml.
func (s *Sidecar) Call(t testing.TB, line, body string, headers ...string) Answer {
	t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.URL+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if request.URL.Path == "/v1/import" {
		request.Header.Set("Content-Type", jsonLines)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer := Answer{Status: response.StatusCode, Header: response.Header}
	if answer.Body, err = io.ReadAll(response.Body); err != nil {
		t.Fatal(err)
	}
	request.Body = io.NopCloser(strings.NewReader(body))
	holdToSpec(t, request, answer)
	return answer
}

func holdToSpec(t testing.TB, request *http.Request, a Answer) {
	t.Helper()
	routes, err := router()
	if err != nil {
		t.Fatalf("api/openapi.yaml: %v", err)
	}
	accepted := a.Status < http.StatusBadRequest
	route, parameters, err := routes.FindRoute(request)
	if err != nil {
		if accepted {
			t.Errorf("%s %s is served but is not in api/openapi.yaml", request.Method, request.URL.Path)
		}
		return
	}
	options := &openapi3filter.Options{AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true}
	options.ExcludeResponseBody = !strings.Contains(a.Header.Get("Content-Type"), "json") || a.Header.Get("Content-Type") == jsonLines
	options.ExcludeRequestBody = request.Header.Get("Content-Type") == jsonLines
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: route, Options: options}
	if accepted {
		if err := openapi3filter.ValidateRequest(t.Context(), input); err != nil {
			t.Errorf("api/openapi.yaml forbids a request that was accepted: %v", err)
		}
	}
	err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: a.Status, Header: a.Header, Body: io.NopCloser(bytes.NewReader(a.Body)), Options: options,
	})
	if err != nil {
		t.Errorf("api/openapi.yaml forbids the answer %.300s: %v", a.Body, err)
	}
	if !accepted || options.ExcludeResponseBody {
		return
	}
	var value any
	described := route.Operation.Responses.Status(a.Status)
	if described == nil || json.Unmarshal(a.Body, &value) != nil {
		t.Fatalf("api/openapi.yaml has no %d for %s", a.Status, route.Path)
	}
	for _, path := range undescribed(described.Value.Content.Get("application/json").Schema.Value, value, "") {
		t.Errorf("the answer to %s has %s, which api/openapi.yaml does not describe", route.Path, path)
	}
}

// undescribed lists what a value has beyond its schema. Answers are open to new
// fields and words, so validation alone would let the file fall behind.
func undescribed(schema *openapi3.Schema, value any, path string) (extra []string) {
	switch value := value.(type) {
	case string:
		if words, ok := schema.Extensions["x-extensible-enum"].([]any); ok && !slices.Contains(words, any(value)) {
			extra = append(extra, path+"="+value)
		}
	case []any:
		for _, item := range value {
			if schema.Items != nil {
				extra = append(extra, undescribed(schema.Items.Value, item, path+"[]")...)
			}
		}
	case map[string]any:
		for name, member := range value {
			if part := property(schema, name); part != nil {
				extra = append(extra, undescribed(part, member, path+"."+name)...)
			} else {
				extra = append(extra, path+"."+name)
			}
		}
	}
	return extra
}

func property(schema *openapi3.Schema, name string) *openapi3.Schema {
	if part := schema.Properties[name]; part != nil {
		return part.Value
	}
	if others := schema.AdditionalProperties; others.Schema != nil {
		return others.Schema.Value
	} else if others.Has != nil && *others.Has {
		return openapi3.NewSchema().WithAnyAdditionalProperties()
	}
	for _, part := range slices.Concat(schema.AllOf, schema.OneOf) {
		if found := property(part.Value, name); found != nil {
			return found
		}
	}
	return nil
}
