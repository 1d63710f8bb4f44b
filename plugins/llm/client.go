package llmtagger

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

// endpoint leaves retries to the official client, and adds what that cannot
// know: that one call's 429 or stall holds for the others too.
type endpoint struct {
	settings Settings
	chat     openai.ChatCompletionService

	mu         sync.Mutex
	resume     time.Time
	stalled    bool // the pause is for a stall, not a 429
	lastAnswer time.Time
}

func newEndpoint(s Settings) (*endpoint, error) {
	e := &endpoint{settings: s}
	options := []option.RequestOption{option.WithBaseURL(s.URL), option.WithMaxRetries(s.Retries), option.WithMiddleware(e.send)}
	if key := os.Getenv(cmp.Or(s.KeyVariable, "OPENAI_API_KEY")); key != "" {
		options = append(options, option.WithAPIKey(key))
	} else if s.KeyVariable != "" {
		// The value is not repeated, in case the user put the key itself there.
		return nil, errors.New("key_variable names a variable that is not set: set it, and list it in the plugin's env")
	}
	e.chat = openai.NewChatCompletionService(options...)
	return e, nil
}

func (e *endpoint) complete(ctx context.Context, q question) (string, error) {
	if err := e.awaitTurn(ctx); err != nil {
		return "", err
	}
	var options []option.RequestOption
	if deadline, ok := ctx.Deadline(); ok {
		// The client then gives up at once on a Retry-After that it cannot meet.
		options = append(options, option.WithMaxRetryDelay(max(time.Until(deadline), time.Millisecond)))
	}
	request := openai.ChatCompletionNewParams{
		Model:               e.settings.Model,
		Messages:            []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(q.Instructions), openai.UserMessage(q.Task)},
		MaxCompletionTokens: openai.Int(e.settings.MaxTokens),
		ResponseFormat: openai.ChatCompletionNewParamsResponseFormatUnion{OfJSONSchema: &openai.ResponseFormatJSONSchemaParam{
			JSONSchema: openai.ResponseFormatJSONSchemaJSONSchemaParam{Name: "answer", Strict: openai.Bool(true), Schema: q.Schema},
		}},
	}
	if e.settings.Temperature != nil {
		request.Temperature = openai.Float(*e.settings.Temperature)
	}
	asked := time.Now()
	completion, err := e.chat.New(ctx, request, options...)
	e.note(asked, err)
	if err != nil {
		return "", explain(err)
	}
	if len(completion.Choices) == 0 {
		return "", errors.New("the endpoint's answer holds no message")
	}
	return completion.Choices[0].Message.Content, nil
}

// note pauses after a timeout, unless other calls were answered meanwhile.
func (e *endpoint) note(asked time.Time, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err == nil {
		e.lastAnswer = time.Now()
	} else if errors.Is(err, context.DeadlineExceeded) && e.lastAnswer.Before(asked) {
		e.pause(stallPause, true)
	}
}

// pause needs the lock.
func (e *endpoint) pause(d time.Duration, stalled bool) {
	if resume := time.Now().Add(min(d, maxPause)); resume.After(e.resume) {
		e.resume, e.stalled = resume, stalled
	}
}

// awaitTurn waits out a 429 if that takes less than half of the time left. In
// any other pause it fails at once.
func (e *endpoint) awaitTurn(ctx context.Context) error {
	e.mu.Lock()
	wait, stalled := time.Until(e.resume), e.stalled
	e.mu.Unlock()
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
func (e *endpoint) send(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	propagation.TraceContext{}.Inject(request.Context(), propagation.HeaderCarrier(request.Header))
	response, err := next(request)
	if err == nil && response.StatusCode == http.StatusTooManyRequests {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.pause(retryAfter(response.Header.Get("Retry-After")), false)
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

// explain repeats nothing that the endpoint said, since some echo the key.
func explain(err error) error {
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		return fmt.Errorf("the endpoint answered %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the endpoint gave no usable answer within the tagger's timeout")
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("reach the endpoint: %w", failure.Err)
	}
	return errors.New("the endpoint's answer is not a chat completion")
}
