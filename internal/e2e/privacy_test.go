package e2e

import (
	"strings"
	"testing"

	"cadmas/internal/testkit"
)

func TestErasedDeletedAndExpiredTextLeavesTheDataFolder(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		serve  testkit.Serve
		delete []string
	}{
		"a session":            {delete: []string{"--session", "chat/1"}},
		"a session in a fleet": {testkit.Serve{Args: []string{"--fleet", "--nats", "embedded"}, Config: "nats: {listen: '127.0.0.1:0'}"}, []string{"--session", "chat/1"}},
		"a namespace":          {delete: []string{"--namespace", "default"}},
		"the retention":        {serve: testkit.Serve{Config: "retention: 2s"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := testkit.Start(t, c.serve)
			text := "card 4111 1111 1111 1111 " + strings.Repeat("zolpidem ", 200)
			handoff(t, s, `{"session": "chat/1", "task": {"text": "`+text+`"}, "candidates": ["a"]}`)
			s.Call(t, "POST /v1/steps", `{"session": "chat/1", "steps": [{"type": "user", "text": "`+text+`"}, {"type": "handoff", "agent": "t", "to": "a"}]}`)
			if testkit.FilesWith(t, s.Data, "zolpidem") == nil || testkit.FilesWith(t, s.Data, "4111 1111") != nil {
				t.Fatal("the folder should have the text, and not the card")
			}
			if c.delete != nil {
				operate(t, s, append([]string{"delete"}, c.delete...))
			}
			testkit.Eventually(t, "the text to leave the folder", func() bool { return testkit.FilesWith(t, s.Data, "zolpidem") == nil })
		})
	}
}
