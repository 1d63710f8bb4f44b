// Package llm is the client that the bundled plugins share, for language models
// behind any OpenAI-compatible endpoint.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"go.opentelemetry.io/otel/propagation"
)

const (
	// stallPause is how long calls fail at once after the endpoint stalled.
	stallPause = 5 * time.Second
	maxPause   = 5 * time.Minute
)

// Config says which model to ask, and how. Errors name its fields as the
// plugins' settings do.
type Config struct {
	URL, Model string
	// KeyVariable holds the key. If it is empty, OPENAI_API_KEY may.
	KeyVariable string
	Retries     int
	// Temperature is left to the endpoint if it is nil.
	Temperature *float64
	MaxTokens   int64
}

func (c Config) validate() error {
	switch u, err := url.Parse(c.URL); {
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https":
		return errors.New("url must be an endpoint's base URL, such as http://127.0.0.1:8080/v1")
	case c.Model == "":
		return errors.New("model is missing: name one that the endpoint serves")
	case c.MaxTokens < 1:
		return errors.New("max_tokens must be at least 1")
	case c.Retries < 0:
		return errors.New("retries cannot be negative")
	}
	return nil
}

// Client leaves retries to the official client, and adds what that cannot know:
// that one call's 429 or stall holds for the others too. It is safe for
// concurrent use.
type Client struct {
	config  Config
	chat    openai.ChatCompletionService
	dialect Dialect

	mu         sync.Mutex
	resume     time.Time
	stalled    bool // the pause is for a stall, not a 429
	lastAnswer time.Time
}

// New does not call the endpoint, so a plugin starts while that is down.
func New(config Config) (*Client, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	c := &Client{config: config}
	options := append(BaseURL(config.URL), option.WithMaxRetries(config.Retries), option.WithMiddleware(c.send))
	if key := os.Getenv(cmp.Or(config.KeyVariable, "OPENAI_API_KEY")); key != "" {
		options = append(options, option.WithAPIKey(key))
	} else if config.KeyVariable != "" {
		// The value is not repeated, in case the user put the key itself there.
		return nil, errors.New("key_variable names a variable that is not set: set it, and list it in the plugin's env")
	}
	c.chat = openai.NewChatCompletionService(options...)
	return c, nil
}

// Question is all that a reply depends on.
type Question struct {
	Instructions string
	// Data is what the question is about. It is JSON, so that no text in it can
	// pass for its end.
	Data string
	// Schema is the JSON Schema of the reply. Some endpoints ignore it.
	Schema any
}

// Reply is what the model said, and the tokens that it read and wrote.
type Reply struct {
	Text                      string
	InputTokens, OutputTokens int64
}

// WithMargin ends a call's context a little early. An error just before the
// deadline shows the sidecar that it is the endpoint that stalls, whereas it
// would restart a silent plugin.
func WithMargin(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Until(deadline)*9/10)
	}
	return ctx, func() {}
}

// Ask returns the model's reply. The tokens are counted even with an error, if
// the endpoint reported them. No error repeats what the endpoint said.
func (c *Client) Ask(ctx context.Context, q Question) (Reply, error) {
	if err := c.awaitResume(ctx); err != nil {
		return Reply{}, err
	}
	var options []option.RequestOption
	if deadline, ok := ctx.Deadline(); ok {
		// The client then gives up at once on a Retry-After that it cannot meet.
		options = append(options, option.WithMaxRetryDelay(max(time.Until(deadline), time.Millisecond)))
	}
	request := openai.ChatCompletionNewParams{
		Model:     c.config.Model,
		Messages:  []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(q.Instructions), openai.UserMessage(q.Data)},
		MaxTokens: openai.Int(c.config.MaxTokens),
		ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{OfJSONSchema: &openai.ResponseFormatJSONSchemaParam{
			JSONSchema: openai.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Strict: openai.Bool(true), Schema: q.Schema},
		}},
	}
	if c.config.Temperature != nil {
		request.Temperature = openai.Float(*c.config.Temperature)
	}
	asked := time.Now()
	completion, err := c.dialect.Complete(ctx, c.chat, request, options...)
	c.note(asked, err)
	if err != nil {
		return Reply{}, explain(err)
	}
	text, err := Text(completion)
	return Reply{text, completion.Usage.PromptTokens, completion.Usage.CompletionTokens}, err
}

// note pauses after a timeout, unless other calls were answered meanwhile.
func (c *Client) note(asked time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.lastAnswer = time.Now()
	} else if errors.Is(err, context.DeadlineExceeded) && c.lastAnswer.Before(asked) {
		c.pause(stallPause, true)
	}
}

// pause holds back calls for d. The caller holds the lock.
func (c *Client) pause(d time.Duration, stalled bool) {
	if resume := time.Now().Add(min(d, maxPause)); resume.After(c.resume) {
		c.resume, c.stalled = resume, stalled
	}
}

// awaitResume waits out a 429 if that takes less than half of the time left. In
// any other pause it fails at once.
func (c *Client) awaitResume(ctx context.Context) error {
	c.mu.Lock()
	wait, stalled := time.Until(c.resume), c.stalled
	c.mu.Unlock()
	if wait <= 0 {
		return nil
	}
	if deadline, ok := ctx.Deadline(); stalled || ok && wait > time.Until(deadline)/2 {
		return fmt.Errorf("the endpoint is left alone for %s more, after a 429 or a stall", wait.Round(time.Millisecond))
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// send sees every attempt.
func (c *Client) send(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	propagation.TraceContext{}.Inject(request.Context(), propagation.HeaderCarrier(request.Header))
	response, err := next(request)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pause(retryAfter(response.Header.Get("Retry-After")), false)
	}
	return response, err
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, maxPause.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return time.Second
}
