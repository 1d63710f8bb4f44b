package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"strings"

	"cadmas/plugins/reasoning"
)

// Reply is what the model said, without its thinking, and the tokens that it
// read and wrote.
type Reply struct {
	Text                      string
	InputTokens, OutputTokens int
}

// Tokens is all that the reply used.
func (r Reply) Tokens() int { return r.InputTokens + r.OutputTokens }

// Servers have their own words for why a reply ended.
var (
	filtered = regexp.MustCompile(`(?i)filter|refus|safety|recitation|prohibited|block|guardrail`)
	failed   = regexp.MustCompile(`(?i)error|fail|abort|cancel|timeout|insufficient`)
	cutOff   = regexp.MustCompile(`(?i)length|max_tokens`)
)

// readReply fails for a reply that says nothing of the model's ability, although
// it came with status 200: one that was filtered, broke off, was cut before any
// answer, or answers only a part of the question.
func readReply(q Question, body []byte) (Reply, error) {
	var completion struct {
		Choices []struct {
			Message struct{ Content, Refusal string }
			Finish  string `json:"finish_reason"`
			Error   json.RawMessage
		}
		Usage struct {
			Input  float64 `json:"prompt_tokens"`
			Output float64 `json:"completion_tokens"`
			Total  float64 `json:"total_tokens"`
		}
	}
	if json.Unmarshal(body, &completion) != nil {
		return Reply{}, errors.New("the endpoint's answer is not a chat completion")
	}
	// Some servers count the model's thinking in the total alone.
	used := completion.Usage
	reply := Reply{InputTokens: int(max(used.Input, 0)), OutputTokens: int(max(used.Output, used.Total-used.Input, 0))}
	if len(completion.Choices) == 0 {
		return reply, errors.New("the endpoint's answer holds no message")
	}
	choice := completion.Choices[0]
	text := reasoning.Strip(choice.Message.Content)
	empty := strings.TrimSpace(text) == ""
	switch {
	case filtered.MatchString(choice.Finish), empty && choice.Message.Refusal != "":
		return reply, ErrFiltered
	case truncated(q, reply.InputTokens):
		return reply, fmt.Errorf("%w, and read only %d tokens: give the model a longer context", ErrTruncated, reply.InputTokens)
	case failed.MatchString(choice.Finish), strings.HasPrefix(string(choice.Error), "{"):
		return reply, errors.New("the endpoint failed in the middle of the reply")
	case empty && cutOff.MatchString(choice.Finish):
		return reply, errors.New("the reply reached its limit of tokens before any answer: raise that limit")
	case empty && choice.Finish == "":
		return reply, errors.New("the reply is empty, and the endpoint does not say that it was finished")
	}
	reply.Text = text
	return reply, nil
}

// piece matches about the most that a tokenizer puts in one token: two Chinese,
// Japanese or Korean characters, a word, three digits, or a run of symbols.
var piece = regexp.MustCompile(`[^\pL\pN]?([\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]{1,2}|[\pL\pM]{1,10})|\pN{1,3}|[^\s\pL\pN]+`)

// smallestContext is fewer tokens than any model's context holds.
const smallestContext = 512

// truncated reports whether a server that read so many tokens dropped some of a
// question, as Ollama does without a word. It did if it read clearly fewer than
// the question must have, or exactly as many as a context of the usual sizes holds.
func truncated(q Question, read int) bool {
	least := len(piece.FindAllStringIndex(q.Instructions+" "+q.Data, -1))
	if read == 0 || least < smallestContext {
		return false
	}
	return read < least*4/5 || bits.OnesCount(uint(read)) == 1
}
