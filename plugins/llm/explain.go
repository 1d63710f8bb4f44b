package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"

	"github.com/openai/openai-go/v3"
)

// causes recognise what a refusal is about. The first that matches is used.
var causes = []struct {
	sign  *regexp.Regexp
	cause error
}{
	{regexp.MustCompile(`(?i)content_filter|content_policy|content management policy`), ErrFiltered},
	{regexp.MustCompile(`(?i)context[_ ](length|size|window)|too long`), errors.New("the request is too long for the model's context")},
	{regexp.MustCompile(`(?i)response_format|json_schema`), errors.New("it objects to response_format: the model must support json_schema")},
	{regexp.MustCompile(`max_(completion_)?tokens`), errors.New("it objects to max_tokens: set a number that the model allows")},
	{regexp.MustCompile(`temperature`), errors.New("it objects to temperature: set another, or null")},
	{regexp.MustCompile(`(?i)api[-_ ]version`), errors.New("it objects to the api-version: end url with a supported ?api-version=")},
	{regexp.MustCompile(`(?i)quota|credit|billing`), errors.New("the account is out of credit or quota")},
	{regexp.MustCompile(`(?i)(model|deployment).*(not.?found|not exist)|(unknown|invalid) model`), errors.New("it has no such model: check model")},
}

// explain repeats nothing that the endpoint said, since some echo the key or
// the user's text.
func explain(err error) error {
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		status, said := fmt.Sprintf("the endpoint answered %d %s", refusal.StatusCode, http.StatusText(refusal.StatusCode)), body(refusal)
		for _, c := range causes {
			if c.sign.MatchString(said) {
				return fmt.Errorf("%s: %w", status, c.cause)
			}
		}
		return errors.New(status)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the endpoint gave no usable answer within the plugin's timeout")
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("reach the endpoint: %w", failure.Err)
	}
	return errors.New("the endpoint's answer is not a chat completion")
}
