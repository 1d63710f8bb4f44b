package execution_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"cadmas/core"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/execution"
	"cadmas/internal/lab/grade"
	"cadmas/internal/testkit/llmtest"
	"cadmas/plugins/llm"
)

var prompts = map[string]string{"a": "A", "b": "B", "sum": "S"}

func TestEachRoleHearsOnlyItsEdgesAndItself(t *testing.T) {
	var calls []string
	url := llmtest.Chat(t, func(c llmtest.Call) (string, error) {
		calls = append(calls, c.System[:1]+" "+c.Question)
		return fmt.Sprintf("so\nAnswer: %d", len(calls)), nil
	})
	team := core.Team{
		Rounds: 2,
		Roles:  []core.Role{{Name: "a"}, {Name: "b"}, {Name: "sum"}},
		Edges:  []core.Edge{{From: "a", To: "sum"}, {From: "b", To: "sum"}},
	}
	live := execution.Live{Chats: map[string]*llm.Chat{"m": {Endpoint: llm.Endpoint{URL: url}}}, Prompts: prompts, Grade: grade.Expected}
	got, err := live.Run(t.Context(), team, "m", dataset.Task{Text: "Q", Expected: "5"})
	if want := (execution.Result{Score: 1, Tokens: 5 * llmtest.Tokens}); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
	want := []string{
		"A Q", "B Q",
		"A Q\n\nThe a said:\n> so\n> Answer: 1", "B Q\n\nThe b said:\n> so\n> Answer: 2",
		"S Q\n\nThe a said:\n> so\n> Answer: 3\n\nThe b said:\n> so\n> Answer: 4",
	}
	if !slices.Equal(calls, want) {
		t.Errorf("got %q, want %q", calls, want)
	}
}

func TestOnlyTheGivenKeyIsSentAndARefusalNamesTheRole(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "meant-for-another-server")
	var sent string
	url := llmtest.Chat(t, func(c llmtest.Call) (string, error) {
		sent = c.Authorization
		return "", errors.New("context is full")
	})
	for key, want := range map[string]string{"": "", "k": "Bearer k"} {
		chat := &llm.Chat{Endpoint: llm.Endpoint{URL: url, Key: key, Quote: true}, Model: "m"}
		_, err := execution.Converse(t.Context(), chat, core.Team{Rounds: 1, Roles: []core.Role{{Name: "a"}}}, prompts, "Q", nil)
		if sent != want || err == nil || !strings.Contains(err.Error(), "play the a: ask m") || !strings.Contains(err.Error(), "context is full") {
			t.Errorf("sent %q, want %q; error %v", sent, want, err)
		}
	}
}
