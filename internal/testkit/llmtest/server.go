// Package llmtest serves scripted model replies over the real protocol.
package llmtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
)

// Tokens is the usage that every reply reports.
const Tokens = 10

// Call is a chat request.
type Call struct {
	Model, System, Question, Authorization string
}

// Chat starts an endpoint and returns its URL. An error from reply is a 400,
// which clients do not retry.
func Chat(t testing.TB, reply func(Call) (string, error)) string {
	return serve(t, "/v1/chat/completions", func(r *http.Request, in request) (any, error) {
		text, err := reply(Call{in.Model, in.Messages[0].Content, in.Messages[1].Content, r.Header.Get("Authorization")})
		return object{
			"choices": []object{{"message": object{"role": "assistant", "content": text}, "finish_reason": "stop"}},
			"usage":   object{"total_tokens": Tokens},
		}, err
	})
}

// Embeddings starts an endpoint that lists its vectors last first, as the
// protocol allows, and returns its URL.
func Embeddings(t testing.TB, embed func(text string) ([]float64, error)) string {
	return serve(t, "/v1/embeddings", func(_ *http.Request, in request) (any, error) {
		var data []object
		for i := len(in.Input) - 1; i >= 0; i-- {
			vector, err := embed(in.Input[i])
			if err != nil {
				return nil, err
			}
			data = append(data, object{"index": i, "embedding": vector})
		}
		return object{"data": data}, nil
	})
}

type object = map[string]any

type request struct {
	Model    string
	Messages []struct{ Content string }
	Input    []string
}

func serve(t testing.TB, path string, answer func(*http.Request, request) (any, error)) string {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var in request
		if json.NewDecoder(r.Body).Decode(&in) != nil {
			return // the client was interrupted
		}
		w.Header().Set("Content-Type", "application/json")
		body, err := answer(r, in)
		if err != nil {
			w.WriteHeader(http.StatusBadRequest)
			body = object{"error": object{"message": err.Error()}}
		}
		_ = json.NewEncoder(w).Encode(body)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}
