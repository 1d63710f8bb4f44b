package audit_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/lab/audit"
	"cadmas/internal/lab/report"
	"cadmas/internal/testkit"
)

func try(t testing.TB, paths ...string) (audit.Result, error) {
	input, err := audit.Read(t.Context(), audit.Source{Files: paths})
	if err != nil {
		return audit.Result{}, err
	}
	return audit.Run(t.Context(), input, func() {})
}

func run(t testing.TB, lines ...string) audit.Result {
	t.Helper()
	result, err := try(t, testkit.WriteFile(t, "input.jsonl", strings.Join(lines, "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func spell(turns []audit.WrongTurn) (all []string) {
	for _, w := range turns {
		all = append(all, testkit.WrongTurn(w.Session, w.Agent, w.BetterAgent))
	}
	return all
}

func TestEachRecordingGivesItsTwoWrongTurns(t *testing.T) {
	for _, r := range testkit.Recordings(t) {
		reversed := slices.Clone(r.Lines)
		slices.Reverse(reversed)
		for how, lines := range map[string][]string{"as recorded": r.Lines, "reversed": reversed, "repeated": slices.Concat(r.Lines, r.Lines)} {
			result := run(t, lines...)
			found := result.WrongTurns
			if r.Possible {
				found = append(found, result.Possible...)
			}
			if !slices.Equal(spell(found), r.WrongTurns) || result.Conversations != 6 || result.Messages != 10 {
				t.Errorf("%s, %s: %+v", r.Name, how, result)
			}
		}
	}
}

func request(spans []string) string {
	return `{"resourceSpans":[{"scopeSpans":[{"spans":[` + strings.Join(spans, ",") + `]}]}]}`
}

// chat is a conversation in which triage sends a message to each of some agents, which all use a tool.
func chat(session, text string, agents ...string) contract.Steps {
	c := contract.Steps{Session: session, Specialists: []string{"billing", "rooms"}, Steps: []contract.ConversationStep{{Type: conversation.User, Text: text}}}
	for i, agent := range agents {
		c.Steps = append(c.Steps,
			contract.ConversationStep{Type: conversation.Handoff, Agent: "triage", To: agent, Tokens: new(10.0)},
			contract.ConversationStep{Type: conversation.Tool, Agent: agent, Name: "look_up", Tokens: new(100.0)},
			contract.ConversationStep{Type: conversation.Reply, Agent: agent, Text: "That is done."})
		if i+1 < len(agents) {
			c.Steps[len(c.Steps)-1] = contract.ConversationStep{Type: conversation.Handoff, Agent: agent, To: "triage", Tokens: new(1000.0)}
		}
	}
	return c
}

func line(c contract.Steps) string {
	encoded, _ := json.Marshal(c)
	return string(encoded)
}

func usual(n int) contract.Steps {
	if session := fmt.Sprint("usual-", n); n%3 == 0 {
		return chat(session, fmt.Sprintf("Please correct the invoice, I was charged %d too much", n), "billing")
	}
	return chat(fmt.Sprint("usual-", n), fmt.Sprintf("We would like a quiet suite with a balcony for %d nights", n), "rooms")
}

func TestTheFirstConversationIsJudgedByWhatLaterOnesTeach(t *testing.T) {
	lines := []string{line(chat("first", "I was charged too much, <b>correct</b> the invoice for ada@example.com", "rooms", "billing"))}
	if alone := run(t, lines...); len(alone.WrongTurns) != 0 || len(alone.Possible) != 1 || alone.Triage.Skipped.Steps != 0 {
		t.Fatalf("a conversation confirmed itself: %+v", alone)
	}
	for n := range 120 {
		lines = append(lines, line(usual(n)))
	}
	result := run(t, lines...)
	if !slices.Equal(spell(result.WrongTurns), []string{"first: rooms for billing"}) || result.WrongTurns[0].Wasted != (audit.Usage{Steps: 3, Tokens: 1110}) {
		t.Fatalf("got %+v", result)
	}
	if saved := result.Triage; saved.Skipped.Steps < 100 || saved.Skipped.Tokens != float64(10*saved.Skipped.Steps) || saved.Caused != 0 {
		t.Errorf("got %+v", saved)
	}
	wantInEveryForm(t, result, "[email]")
}

func TestEveryFormOfTheReportShowsAPossibleWrongTurn(t *testing.T) {
	wantInEveryForm(t, run(t, line(chat("first", "Please <b>correct</b> the invoice", "rooms", "billing"))), "the invoice")
}

func wantInEveryForm(t *testing.T, result audit.Result, want string) {
	t.Helper()
	asJSON := func(w io.Writer, r report.Printable) error { return json.NewEncoder(w).Encode(r) }
	for form, write := range map[string]func(io.Writer, report.Printable) error{"text": report.Text, "JSON": asJSON, "HTML": report.HTML} {
		var out bytes.Buffer
		if err := write(&out, report.Audit{Result: result}); err != nil || !strings.Contains(out.String(), want) || (form == "HTML" && strings.Contains(out.String(), "<b>")) {
			t.Errorf("the %s is %s", form, &out)
		}
	}
}

func TestAnErrorNamesTheFileAndTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"":                       "input: it holds no spans and no steps",
		"session,text\n":         "expected a JSON object after byte 0",
		`{"id": 1, "text": "x"}`: "give OTLP JSON",
		line(usual(1)) + "\n" + line(usual(2))[:50]:                                        "input: JSON value 2",
		`{"session": "s", "steps": [{"type": "handoff", "agent": "a"}]}`:                   "steps[0].to is missing",
		request([]string{`{"traceId": "CvdlGRbNQ92ESOshHIAxnA=="}`}):                       "not hexadecimal",
		request([]string{`{"traceId": "0af7651916cd43dd", "spanId": "0af7651916cd43dd"}`}): "OpenInference instrumentor",
	} {
		if _, err := try(t, testkit.WriteFile(t, "input", content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", content, err, want)
		}
	}
}
