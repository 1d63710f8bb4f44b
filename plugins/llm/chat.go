package llm

import (
	"context"
	"log/slog"
	"sync/atomic"
)

// Chat is a language model. It is safe for concurrent use.
type Chat struct {
	Endpoint
	Model string
	// Temperature is left to the server if it is nil.
	Temperature *float64
	// MaxTokens bounds a reply, unless it is zero.
	MaxTokens int

	// Every server knows max_tokens, and some ignore its successor
	// max_completion_tokens, so requests start with the former. Reasoning models
	// refuse it, and any temperature.
	noTemperature, noMaxTokens atomic.Bool
}

// Question is all that a reply depends on.
type Question struct {
	Instructions string
	// Data is what the question is about.
	Data string
	// Schema is the JSON Schema of the reply, if it has one. Some endpoints ignore it.
	Schema any
}

// Ask returns the model's reply. The tokens are counted even with an error, if
// the endpoint reported them. A request is sent again without a parameter that
// the model does not support, and once that succeeds, later ones start that way.
func (c *Chat) Ask(ctx context.Context, q Question) (Reply, error) {
	noTemperature, noMaxTokens := c.noTemperature.Load(), c.noMaxTokens.Load()
	for {
		answer, err := c.post(ctx, "chat/completions", c.request(q, noTemperature, noMaxTokens))
		switch {
		case err == nil:
			if noMaxTokens {
				c.noMaxTokens.Store(true)
			}
			if noTemperature && !c.noTemperature.Swap(true) {
				slog.WarnContext(ctx, "the model refuses a temperature, so it runs at its own", "model", c.Model)
			}
			return readReply(q, answer)
		case c.MaxTokens > 0 && !noMaxTokens && refuses(err, "max_tokens"):
			noMaxTokens = true
		case c.Temperature != nil && !noTemperature && refuses(err, "temperature"):
			noTemperature = true
		default:
			return Reply{}, err
		}
	}
}

func (c *Chat) request(q Question, noTemperature, noMaxTokens bool) map[string]any {
	type object = map[string]any
	request := object{
		"model":    c.Model,
		"messages": []object{{"role": "system", "content": q.Instructions}, {"role": "user", "content": q.Data}},
	}
	if q.Schema != nil {
		request["response_format"] = object{"type": "json_schema", "json_schema": object{"name": "answer", "strict": true, "schema": q.Schema}}
	}
	if c.Temperature != nil && !noTemperature {
		request["temperature"] = *c.Temperature
	}
	if c.MaxTokens > 0 && noMaxTokens {
		request["max_completion_tokens"] = c.MaxTokens
	} else if c.MaxTokens > 0 {
		request["max_tokens"] = c.MaxTokens
	}
	return request
}
