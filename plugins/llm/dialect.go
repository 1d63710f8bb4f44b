package llm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
)

// BaseURL points a client at an endpoint. Unlike [option.WithBaseURL] alone, it
// keeps the URL's query, such as Azure's ?api-version=.
func BaseURL(address string) []option.RequestOption {
	base, query, _ := strings.Cut(address, "?")
	options := []option.RequestOption{option.WithBaseURL(base)}
	values, _ := url.ParseQuery(query) // it returns all that is well formed
	for name, all := range values {
		for _, value := range all {
			options = append(options, option.WithQueryAdd(name, value))
		}
	}
	return options
}

// Dialect learns which parameters one model refuses. Every server knows
// max_tokens, and some ignore its successor max_completion_tokens, so a request
// starts with the former. Reasoning models refuse it, and any temperature.
//
// The zero value is ready, and is safe for concurrent use.
type Dialect struct{ noTemperature, noMaxTokens atomic.Bool }

var unsupported = regexp.MustCompile(`(?i)unsupported|(not|n't) (be )?(support|allow|permit)|deprecated|unrecognized|only .*(default|allowed)`)

// Complete sends a request, and again without a parameter that the model does
// not support. Once such a request succeeds, later ones start that way.
func (d *Dialect) Complete(
	ctx context.Context, chat openai.ChatCompletionService, request openai.ChatCompletionNewParams, options ...option.RequestOption,
) (*openai.ChatCompletion, error) {
	noTemperature, noMaxTokens := d.noTemperature.Load(), d.noMaxTokens.Load()
	for {
		if noTemperature {
			request.Temperature = param.Opt[float64]{}
		}
		if noMaxTokens && request.MaxTokens.Valid() {
			request.MaxCompletionTokens, request.MaxTokens = request.MaxTokens, param.Opt[int64]{}
		}
		completion, err := send(ctx, chat, request, options)
		switch {
		case err == nil:
			d.remember(ctx, request.Model, noTemperature, noMaxTokens)
			return completion, nil
		case request.MaxTokens.Valid() && refuses(err, "max_tokens"):
			noMaxTokens = true
		case request.Temperature.Valid() && refuses(err, "temperature"):
			noTemperature = true
		default:
			return nil, err
		}
	}
}

// send returns every refusal as an [openai.Error]. The official client loses the
// status of one whose "error" is a string.
func send(
	ctx context.Context, chat openai.ChatCompletionService, request openai.ChatCompletionNewParams, options []option.RequestOption,
) (*openai.ChatCompletion, error) {
	var response *http.Response
	completion, err := chat.New(ctx, request, append(slices.Clip(options), option.WithResponseInto(&response))...)
	if _, malformed := errors.AsType[*json.UnmarshalTypeError](err); malformed && response != nil && response.StatusCode >= http.StatusBadRequest {
		err = &openai.Error{StatusCode: response.StatusCode, Response: response}
	}
	return completion, err
}

func (d *Dialect) remember(ctx context.Context, model string, noTemperature, noMaxTokens bool) {
	if noMaxTokens {
		d.noMaxTokens.Store(true)
	}
	if noTemperature && !d.noTemperature.Swap(true) {
		slog.WarnContext(ctx, "the model refuses a temperature, so it runs at its own", "model", model)
	}
}

func refuses(err error, parameter string) bool {
	refusal, ok := errors.AsType[*openai.Error](err)
	if !ok || refusal.StatusCode != http.StatusBadRequest && refusal.StatusCode != http.StatusUnprocessableEntity {
		return false
	}
	said := body(refusal)
	return strings.Contains(said, parameter) && unsupported.MatchString(said)
}

// body returns all that a refusal said, since servers differ in its fields.
func body(refusal *openai.Error) string {
	said, _ := io.ReadAll(refusal.Response.Body) // the client has put it in memory
	refusal.Response.Body = io.NopCloser(bytes.NewReader(said))
	return string(said)
}
