package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var (
	// ErrFiltered says that the endpoint works, but withheld this reply.
	ErrFiltered = errors.New("the endpoint filtered or refused the reply")
	// ErrTruncated says that the endpoint replied without reading the whole question.
	ErrTruncated = errors.New("the endpoint cut the question short")

	errTimeout = errors.New("the endpoint gave no usable answer within the timeout")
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

// refusal is an answer with an error's status.
type refusal struct {
	status int
	// body is kept whole, since servers differ in its fields.
	body  string
	quote bool
}

func (r *refusal) Error() string {
	text := fmt.Sprintf("the endpoint answered %d %s", r.status, http.StatusText(r.status))
	if r.quote {
		return fmt.Sprintf("%s: %.300q", text, strings.TrimSpace(r.body))
	}
	if cause := r.Unwrap(); cause != nil {
		text += ": " + cause.Error()
	}
	return text
}

// Unwrap returns the cause, if it is a known one.
func (r *refusal) Unwrap() error {
	for _, c := range causes {
		if c.sign.MatchString(r.body) {
			return c.cause
		}
	}
	return nil
}

func (r *refusal) temporary() bool {
	return r.status == http.StatusRequestTimeout || r.status == http.StatusConflict ||
		r.status == http.StatusTooManyRequests || r.status >= http.StatusInternalServerError
}

var unsupported = regexp.MustCompile(`(?i)unsupported|(not|n't) (be )?(support|allow|permit)|deprecated|unrecognized|only .*(default|allowed)`)

// refuses reports whether err says that the model does not support a parameter.
func refuses(err error, parameter string) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && (r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity) &&
		strings.Contains(r.body, parameter) && unsupported.MatchString(r.body)
}

// unreachable leaves out the URL, whose query may hold a key.
func unreachable(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errTimeout
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("reach the endpoint: %w", err)
}
