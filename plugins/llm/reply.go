package llm

import (
	"errors"
	"regexp"
	"strings"

	"github.com/openai/openai-go/v3"

	"cadmas/plugins/reasoning"
)

// ErrFiltered says that the endpoint works, but withheld this reply.
var ErrFiltered = errors.New("the endpoint filtered or refused the reply")

// Servers have their own words for why a reply ended.
var (
	filtered = regexp.MustCompile(`(?i)filter|refus|safety|recitation|prohibited|block|guardrail`)
	failed   = regexp.MustCompile(`(?i)error|fail|abort|cancel|timeout|insufficient`)
	cutOff   = regexp.MustCompile(`(?i)length|max_tokens`)
)

// Text returns a completion's reply, without the model's thinking. It fails for
// a reply that says nothing of the model's ability, although it came with
// status 200: one that was filtered, broke off, or was cut before any answer.
func Text(completion *openai.ChatCompletion) (string, error) {
	if len(completion.Choices) == 0 {
		return "", errors.New("the endpoint's answer holds no message")
	}
	choice := completion.Choices[0]
	text := reasoning.Strip(choice.Message.Content)
	empty := strings.TrimSpace(text) == ""
	switch {
	case filtered.MatchString(choice.FinishReason), empty && choice.Message.Refusal != "":
		return "", ErrFiltered
	case failed.MatchString(choice.FinishReason), strings.HasPrefix(choice.JSON.ExtraFields["error"].Raw(), "{"):
		return "", errors.New("the endpoint failed in the middle of the reply")
	case empty && cutOff.MatchString(choice.FinishReason):
		return "", errors.New("the reply reached its limit of tokens before any answer: raise that limit")
	case empty && choice.FinishReason == "":
		return "", errors.New("the reply is empty, and the endpoint does not say that it was finished")
	}
	return text, nil
}
