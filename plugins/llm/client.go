package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

// stallPause is how long calls fail at once after the endpoint stalled.
const stallPause = 5 * time.Second

// Config is the settings that the plugins share: which model to ask, and how.
type Config struct {
	URL         string   `yaml:"url" doc:"The base URL of an OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1."`
	Model       string   `yaml:"model" doc:"The model's name at that endpoint."`
	KeyVariable string   `yaml:"key_variable" doc:"The variable that holds the key, which the plugin's env must name; empty means OPENAI_API_KEY if that is passed."`
	Retries     int      `yaml:"retries" doc:"How often a failed request is tried again within the timeout."`
	Temperature *float64 `yaml:"temperature" doc:"Null leaves it to the endpoint, as is done for a model that refuses it."`
	MaxTokens   int      `yaml:"max_tokens" doc:"The longest reply, reasoning included."`
}

// Client is a plugin's [Chat]. One call's 429 or stall holds back the others too.
// It is safe for concurrent use.
type Client struct {
	chat Chat

	mu         sync.Mutex
	resume     time.Time
	stalled    bool // the pause is for a stall, not a 429
	lastAnswer time.Time
}

// New does not call the endpoint, so a plugin starts while that is down.
func New(config Config) (*Client, error) {
	key := os.Getenv(cmp.Or(config.KeyVariable, "OPENAI_API_KEY"))
	switch err := CheckURL(config.URL); {
	case err != nil:
		return nil, fmt.Errorf("url %w", err)
	case config.Model == "":
		return nil, errors.New("model is missing: name one that the endpoint serves")
	case config.MaxTokens < 1:
		return nil, errors.New("max_tokens must be at least 1")
	case config.Retries < 0:
		return nil, errors.New("retries cannot be negative")
	case key == "" && config.KeyVariable != "":
		// The value is not repeated, in case the user put the key itself there.
		return nil, errors.New("key_variable names a variable that is not set: set it, and list it in the plugin's env")
	}
	c := &Client{chat: Chat{Model: config.Model, Temperature: config.Temperature, MaxTokens: config.MaxTokens}}
	c.chat.Endpoint = Endpoint{URL: config.URL, Key: key, Retries: config.Retries, rateLimited: func(wait time.Duration) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pause(wait, false)
	}}
	return c, nil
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

// Ask is [Chat.Ask]. No error repeats what the endpoint said.
func (c *Client) Ask(ctx context.Context, q Question) (Reply, error) {
	if err := c.awaitResume(ctx); err != nil {
		return Reply{}, err
	}
	asked := time.Now()
	reply, err := c.chat.Ask(ctx, q)
	c.note(asked, err)
	return reply, err
}

// note pauses after a timeout, unless other calls were answered meanwhile.
func (c *Client) note(asked time.Time, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		c.lastAnswer = time.Now()
	} else if errors.Is(err, errTimeout) && c.lastAnswer.Before(asked) {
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
