// Package backbone talks to language and embedding models behind an
// OpenAI-compatible endpoint.
package backbone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"cadmas/plugins/llm"
)

// Endpoint is a server, and how to call it.
type Endpoint struct {
	// URL is the base, such as http://127.0.0.1:8080/v1.
	URL string
	// Key is sent as a bearer token. No key is taken from the environment.
	Key string
	// Timeout bounds one attempt. A failed call is tried twice more.
	Timeout time.Duration
}

// CheckURL returns an error unless address can be an endpoint's URL.
func CheckURL(address string) error {
	if u, err := url.Parse(address); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fmt.Errorf("%q is not the URL of an endpoint; give one such as http://127.0.0.1:8080/v1", address)
	}
	return nil
}

func (e Endpoint) options() []option.RequestOption {
	options := append(llm.BaseURL(e.URL), option.WithRequestTimeout(e.Timeout))
	if e.Key != "" {
		options = append(options, option.WithAPIKey(e.Key))
	}
	return options
}

// Chat is a language model.
type Chat struct {
	Endpoint
	Model       string
	Temperature float64
	// MaxTokens bounds a reply. Zero leaves that to the server.
	MaxTokens int
	// Dialect remembers what the model refuses. Without it, each call finds out anew.
	Dialect *llm.Dialect
}

// Reply is what a model said, and the tokens that it read and wrote to say it.
type Reply struct {
	Text   string
	Tokens int
}

// Ask sends one question under a system message. A reply that was filtered,
// broke off or was cut before any answer is an error, whose tokens still count.
func (c Chat) Ask(ctx context.Context, system, question string) (Reply, error) {
	request := openai.ChatCompletionNewParams{
		Model:       c.Model,
		Messages:    []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(system), openai.UserMessage(question)},
		Temperature: openai.Float(c.Temperature),
	}
	if c.MaxTokens > 0 {
		request.MaxTokens = openai.Int(int64(c.MaxTokens))
	}
	answer, err := cmp.Or(c.Dialect, new(llm.Dialect)).Complete(ctx, openai.NewChatCompletionService(c.options()...), request)
	if err != nil {
		return Reply{}, fmt.Errorf("ask %s: %w", c.Model, explain(err))
	}
	text, err := llm.Text(answer)
	if err != nil {
		err = fmt.Errorf("ask %s: %w", c.Model, err)
	}
	return Reply{text, int(answer.Usage.TotalTokens)}, err
}

// Embed returns a model's embedding of each text, in order.
func (e Endpoint) Embed(ctx context.Context, model string, texts []string) ([][]float64, error) {
	service := openai.NewEmbeddingService(e.options()...)
	answer, err := service.New(ctx, openai.EmbeddingNewParams{
		Model: model,
		Input: openai.EmbeddingNewParamsInputUnion{OfArrayOfStrings: texts},
	})
	if err != nil {
		return nil, fmt.Errorf("embed with %s: %w", model, explain(err))
	}
	embeddings := make([][]float64, len(texts))
	for _, item := range answer.Data {
		if item.Index >= 0 && int(item.Index) < len(texts) {
			embeddings[item.Index] = item.Embedding
		}
	}
	for i, embedding := range embeddings {
		if len(embedding) == 0 {
			return nil, fmt.Errorf("embed with %s: the answer has no vector for text %d of %d", model, i+1, len(texts))
		}
	}
	return embeddings, nil
}

// explain adds the server's own words, which the client leaves out of its errors.
func explain(err error) error {
	if refusal, ok := errors.AsType[*openai.Error](err); ok && refusal.Message != "" {
		return fmt.Errorf("%w: %.300q", err, refusal.Message)
	}
	return err
}
