// Package llm is a small client for the chat and embedding models behind any
// OpenAI-compatible endpoint.
package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/otel/propagation"
)

const (
	maxAnswerBytes = 64 << 20
	// maxPause is the longest Retry-After that is waited for.
	maxPause = 5 * time.Minute
)

// Endpoint is a server, and how to call it.
type Endpoint struct {
	// URL is the base, such as http://127.0.0.1:8080/v1. Its query, such as
	// Azure's ?api-version=, is sent with every request.
	URL string
	// Key is sent as a bearer token.
	Key string
	// Timeout bounds one attempt, unless it is zero.
	Timeout time.Duration
	// Retries follow a timeout, a lost connection, a 429 or a server's error.
	Retries int
	// Quote lets errors repeat what the server said. Some servers echo the key or
	// the user's text, so it suits a terminal and not a log.
	Quote bool

	// rateLimited hears how long each 429 asks the client to wait.
	rateLimited func(time.Duration)
}

// CheckURL returns an error unless address can be an endpoint's URL.
func CheckURL(address string) error {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("is not the base URL of an endpoint; give one such as http://127.0.0.1:8080/v1")
	}
	return nil
}

// Embed returns a model's embedding of each text, in order.
func (e Endpoint) Embed(ctx context.Context, model string, texts []string) ([][]float64, error) {
	body, err := e.post(ctx, "embeddings", map[string]any{"model": model, "input": texts})
	if err != nil {
		return nil, err
	}
	var answer struct {
		Data []struct {
			Index     int
			Embedding []float64
		}
	}
	if json.Unmarshal(body, &answer) != nil {
		return nil, errors.New("the endpoint's answer is not a list of embeddings")
	}
	embeddings := make([][]float64, len(texts))
	for _, item := range answer.Data {
		if item.Index >= 0 && item.Index < len(texts) {
			embeddings[item.Index] = item.Embedding
		}
	}
	for i, embedding := range embeddings {
		if len(embedding) == 0 {
			return nil, fmt.Errorf("the endpoint's answer has no vector for text %d of %d", i+1, len(texts))
		}
	}
	return embeddings, nil
}

// post returns the body of the answer to a request. It gives up at once on a
// wait that would outlast the context.
func (e Endpoint) post(ctx context.Context, path string, request any) ([]byte, error) {
	base, err := url.Parse(e.URL)
	if err != nil {
		return nil, fmt.Errorf("the URL %w", CheckURL(e.URL))
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	var limit time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		limit = max(time.Until(deadline), time.Millisecond)
	}
	answer, err := backoff.Retry(ctx, func() ([]byte, error) { return e.attempt(ctx, base.JoinPath(path).String(), body) },
		backoff.WithMaxTries(uint(e.Retries)+1), backoff.WithMaxElapsedTime(limit))
	if failure := backoff.AsRetryError(err); failure != nil {
		return nil, failure.LastErr
	}
	return answer, nil
}

// attempt marks its error as permanent, or with the wait that the server asks for.
func (e Endpoint) attempt(ctx context.Context, address string, body []byte) ([]byte, error) {
	if e.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, e.Timeout)
		defer cancel()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, backoff.Permanent(unreachable(err))
	}
	request.Header.Set("Content-Type", "application/json")
	if e.Key != "" {
		request.Header.Set("Authorization", "Bearer "+e.Key)
	}
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(request.Header))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, unreachable(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	if err != nil {
		return nil, unreachable(err)
	}
	if response.StatusCode < http.StatusBadRequest {
		return answer, nil
	}

	refused := &refusal{response.StatusCode, string(answer), e.Quote}
	wait, asked := retryAfter(response.Header)
	if refused.status == http.StatusTooManyRequests && e.rateLimited != nil {
		e.rateLimited(wait)
	}
	switch {
	case !refused.temporary() || wait > maxPause:
		return nil, backoff.Permanent(refused)
	case asked:
		return nil, backoff.RetryAfter(wait, refused)
	}
	return nil, refused
}

// retryAfter returns the wait that a refusal asks for, or else a second.
func retryAfter(header http.Header) (wait time.Duration, asked bool) {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 2*maxPause.Seconds()) * float64(time.Second)), true
	}
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date), true
	}
	return time.Second, false
}
