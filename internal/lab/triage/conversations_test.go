package triage_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cadmas/internal/lab/triage"
	"cadmas/internal/service"
)

func readLog(t *testing.T, path string) triage.Log {
	t.Helper()
	log, err := triage.ReadLog(path)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func watch(t *testing.T, log triage.Log) []triage.Score {
	t.Helper()
	scores, err := log.Watch(t.Context(), service.DefaultSettings(), 1, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return scores
}

func write(t *testing.T, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "chats.jsonl")
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

const bounce = `{"specialists": ["sales", "refunds"], "steps": [{"type": "user", "text": "I want my money back"},` +
	`{"type": "handoff", "agent": "triage", "to": "sales"}, {"type": "handoff", "agent": "sales", "to": "refunds"}, {"type": "reply", "agent": "refunds"}]%s}`

func TestFindingsAreScoredAgainstTheLabels(t *testing.T) {
	const right, other = `[{"agent": "sales", "better_agent": "refunds"}]`, `[{"agent": "sales", "better_agent": "shipping"}]`
	var lines []string
	for _, labels := range []string{"", `, "wrong_turns": ` + right, `, "wrong_turns": ` + other, `, "wrong_turns": [], "unclear": ` + right} {
		lines = append(lines, fmt.Sprintf(bounce, labels))
	}
	path := write(t, lines...)
	want := []triage.Score{{Sure: 1}, {Sure: 1, Labelled: 1, Judged: 1, True: 1}, {Sure: 1, Labelled: 1, Judged: 1}, {Sure: 1}}
	if got := watch(t, readLog(t, path)); !slices.Equal(got, want) || !triage.IsLog(path) {
		t.Errorf("got %+v", got)
	}
}

func TestABadConversationIsRefusedWithItsLine(t *testing.T) {
	named := fmt.Sprintf(bounce, `, "session": "chat-17"`)
	for line, want := range map[string]string{
		named: `line 2: session "chat-17"`, `{"steps": [{"type": "wave"}]}`: "line 2: steps[0].type", `{"steps": 3}`: "line 2: ",
	} {
		if _, err := triage.ReadLog(write(t, named, line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
