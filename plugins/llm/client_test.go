package llm_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"cadmas/plugins/llm"
)

type request struct {
	*http.Request
	body map[string]any
}

// serve starts an endpoint that answers 400 with what refuse returns, if anything.
func serve(t *testing.T, path string, refuse func(request) string) (_ *llm.Client, requests *atomic.Int64) {
	t.Helper()
	requests = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		in := request{Request: r}
		_ = json.NewDecoder(r.Body).Decode(&in.body)
		w.Header().Set("Content-Type", "application/json")
		answer := `{"choices": [{"message": {"content": "<think>Hm.</think>{}"}}], "usage": {"prompt_tokens": 7, "completion_tokens": 2}}`
		if refusal := refuse(in); refusal != "" {
			w.WriteHeader(http.StatusBadRequest)
			answer = refusal
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	client, err := llm.New(llm.Config{URL: server.URL + path, Model: "m", Temperature: new(0.0), MaxTokens: 99})
	if err != nil {
		t.Fatal(err)
	}
	return client, requests
}

func TestEachServerGetsTheParametersThatItKnows(t *testing.T) {
	for name, c := range map[string]struct {
		path     string
		refuse   func(request) string
		requests int64 // for two questions
	}{
		"one that knows only max_tokens": {"/v1", func(r request) string {
			if r.body["max_tokens"] != 99.0 || r.body["temperature"] != 0.0 {
				return "no limit or no temperature"
			}
			return ""
		}, 2},
		"a reasoning model": {"/v1", func(r request) string {
			switch {
			case r.body["max_tokens"] != nil:
				return `{"error": {"message": "Unsupported parameter: 'max_tokens' is not supported with this model."}}`
			case r.body["temperature"] != nil:
				return `{"error": {"message": "No.", "param": "temperature", "code": "unsupported_value"}}`
			case r.body["max_completion_tokens"] != 99.0:
				return "no limit"
			}
			return ""
		}, 4},
		"a deployment with a version": {"/openai/deployments/m?api-version=2024-10-21", func(r request) string {
			if r.RequestURI != "/openai/deployments/m/chat/completions?api-version=2024-10-21" {
				return "no api-version"
			}
			return ""
		}, 2},
	} {
		client, requests := serve(t, c.path, c.refuse)
		for range 2 {
			if reply, err := client.Ask(t.Context(), llm.Question{}); err != nil || reply != (llm.Reply{Text: "{}", InputTokens: 7, OutputTokens: 2}) {
				t.Errorf("%s: got %+v, %v", name, reply, err)
			}
		}
		if requests.Load() != c.requests {
			t.Errorf("%s got %d requests, want %d", name, requests.Load(), c.requests)
		}
	}
}

func TestARefusalIsExplainedAndNotQuoted(t *testing.T) {
	for refusal, want := range map[string]string{
		`{"error": {"message": "PRIVATE: temperature must be below 1"}}`:        "objects to temperature",
		`{"error": {"message": "PRIVATE: max_tokens is too large"}}`:            "objects to max_tokens",
		`{"error": {"message": "PRIVATE", "code": "context_length_exceeded"}}`:  "too long for the model",
		`{"object": "error", "message": "PRIVATE: response_format is unknown"}`: "must support json_schema",
		`{"error": "model PRIVATE not found"}`:                                  "no such model",
		`PRIVATE`:                                                               "400 Bad Request",
	} {
		client, requests := serve(t, "", func(request) string { return refusal })
		_, err := client.Ask(t.Context(), llm.Question{})
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "PRIVATE") || requests.Load() != 1 {
			t.Errorf("got %v after %d requests, want %q", err, requests.Load(), want)
		}
	}
}
