package triage_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cadmas/core/conversation"
	"cadmas/internal/lab/triage"
	"cadmas/internal/service"
	"cadmas/internal/testkit"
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

// disguise shuffles the conversations, gives the agents names that mean nothing, and drops their words.
func disguise(log triage.Log, seed uint64) {
	all, names := log.Conversations, map[string]string{"": ""}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	rename := func(agents ...*string) {
		for _, name := range agents {
			if _, known := names[*name]; !known {
				names[*name] = fmt.Sprint("x", len(names))
			}
			*name = names[*name]
		}
	}
	for _, c := range all {
		for i := range c.Specialists {
			rename(&c.Specialists[i])
		}
		for i := range c.WrongTurns {
			rename(&c.WrongTurns[i].Agent, &c.WrongTurns[i].Better)
		}
		for i := range c.Steps.Steps {
			step := &c.Steps.Steps[i]
			if rename(&step.Agent, &step.To); step.Type == conversation.Reply || step.Type == conversation.Handoff {
				step.Text = ""
			}
		}
	}
}

// eachPublic passes on some of the files, disguised. The others take minutes, and need -shuffles.
func eachPublic(t *testing.T, quick, slow []string, check func(*testing.T, triage.Log)) {
	for _, name := range slices.Concat(quick, slow[:len(slow)*min(*shuffles, 1)]) {
		for seed := range uint64(max(*shuffles, 1)) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				log := readLog(t, testkit.Data(t, "conversations/"+name+".jsonl"))
				disguise(log, seed)
				check(t, log)
			})
		}
	}
}

func wantScore(t *testing.T, scores []triage.Score, precision, recall float64) {
	t.Helper()
	s := triage.Total(scores)
	p, r := float64(s.True)/float64(s.Judged), float64(s.True)/float64(s.Labelled)
	if t.Logf("in %d conversations, %.1f%% are true and %.1f%% are found", len(scores), 100*p, 100*r); !(p >= precision && r >= recall) {
		t.Errorf("want at least %v and %v", precision, recall)
	}
}

func TestPlantedWrongTurnsAreFound(t *testing.T) {
	quick, slow := []string{"english-sticky", "chinese-tools"}, []string{"english-hub", "english-tools", "chinese-hub", "chinese-sticky"}
	eachPublic(t, quick, slow, func(t *testing.T, log triage.Log) {
		scores := watch(t, log)
		wantScore(t, scores[:100], 0.9, 0.6)
		wantScore(t, scores, 0.96, 0.92)
	})
}

func TestRealWrongTurnsOfMagenticOneAreFound(t *testing.T) {
	wantScore(t, watch(t, readLog(t, testkit.Data(t, "conversations/magentic-one.jsonl"))), 0.7, 0.5)
}

func TestTriageFollowsPublicConversations(t *testing.T) {
	eachPublic(t, []string{"chinese-hub"}, []string{"english-hub"}, func(t *testing.T, log triage.Log) {
		turns, err := log.Steer(t.Context(), service.DefaultSettings(), 1, 0.88, func() {})
		if err != nil {
			t.Fatal(err)
		}
		c := triage.Count(turns[len(turns)/2:])
		t.Logf("in the second half: %+v", c)
		if 10*c.Wrong > 4*c.TriageWrong || 10*c.Saved < 8*c.Resolved || 200*c.FollowUpsLeft > c.FollowUps || 10*c.UnresolvedSaved > c.Unresolved || c.Unresolved == 0 {
			t.Error("it misses a target")
		}
	})
}
