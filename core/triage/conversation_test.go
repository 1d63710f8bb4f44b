package triage_test

import (
	"bytes"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"cadmas/core/triage"
)

// chatter is the words of follow-ups, which are the same at every desk.
var chatter = newWorld(99, 1, latin).kinds[0]

func (w *world) followUp() string { return strings.Join(strings.Fields(w.text(chatter))[:5], " ") }

// chat teaches conversations of three requests, each with some follow-ups.
func (w *world) chat(m *triage.Model, from string, conversations, followUps int) {
	for range conversations {
		var turn triage.Turn
		for range 3 {
			k := w.anyKind()
			for k.desk == turn.Agent {
				k = w.anyKind()
			}
			for text, i := w.text(k), 0; i <= followUps; text, i = w.followUp(), i+1 {
				r := w.request(text)
				r.From, r.Proposed, r.Turn = from, k.desk, turn
				if i == 0 && w.rng.IntN(5) == 0 {
					r.Proposed = w.anyKind().desk
				}
				m.Learn(triage.Example{Request: r, Resolver: k.desk, Confirmed: true})
				turn.Agent = k.desk
			}
		}
	}
}

// share returns how many of 100 texts, asked about after desk-0 has spoken, get an answer that passes a test.
func (w *world) share(m *triage.Model, from string, text func() string, test func(triage.Answer) bool) (n int) {
	for range 100 {
		q := triage.Question{Text: text()}
		q.Request = w.request(q.Text)
		q.From, q.Turn.Agent = from, "desk-0"
		if test(m.Decide(q)) {
			n++
		}
	}
	return n
}

func sureOfDesk(desk string) func(triage.Answer) bool {
	return func(a triage.Answer) bool { return a.Sure && a.Agent == desk }
}

func TestAFollowUpStaysAndANewTopicLeaves(t *testing.T) {
	w, m := newWorld(20, 4, latin), new(triage.Model)
	if n := w.share(m, "", w.followUp, func(a triage.Answer) bool { return a.Sure }); n > 0 {
		t.Errorf("knowing nothing, it was sure of %d", n)
	}
	w.chat(m, "", 60, 2)
	topic := func() string { return w.text(w.kinds[3]) }
	stayed := w.share(m, "", w.followUp, func(a triage.Answer) bool { return a.Sure && a.FollowUp && a.Agent == "desk-0" })
	left, kept := w.share(m, "", topic, sureOfDesk("desk-1")), w.share(m, "", topic, sureOfDesk("desk-0"))
	if stayed < 90 || left < 70 || kept > 0 {
		t.Errorf("%d follow-ups stayed; of new topics, %d left and %d stayed", stayed, left, kept)
	}
}

// "How long will it take?" opens a chat with shipping, and is a follow-up at refunds.
func TestAFollowUpThatResemblesAnotherDesksRequestIsNotSentThere(t *testing.T) {
	w, m := newWorld(21, 3, latin), new(triage.Model)
	w.teach(m, 300, 0.9)
	text := w.text(w.kinds[3])
	q := triage.Question{Request: w.request(text), Text: text}
	for i := range 40 {
		for _, proposed := range []string{"", "desk-0"} {
			q.Turn, q.Proposed = triage.Turn{Agent: "desk-0", Asked: i%2 == 0}, proposed
			if a := m.Decide(q); a.Sure && a.Agent != "desk-0" {
				t.Fatalf("after %d, with the proposal %q, got %+v", i, proposed, a)
			}
		}
		m.Learn(triage.Example{Request: q.Request, Resolver: "desk-0", Confirmed: true})
		w.chat(m, "", 1, 1)
	}
	if a := m.Decide(triage.Question{Request: w.request(text)}); a.Agent != "desk-1" {
		t.Errorf("as a first message, got %+v", a)
	}
}

func TestATriageThatIsAskedOnlyAfterHandBacksStillSkipsCalls(t *testing.T) {
	w, m := newWorld(22, 4, latin), new(triage.Model)
	w.chat(m, "hub", 30, 2)
	w.chat(m, "sticky", 40, 0)
	if n := w.share(m, "sticky", func() string { return w.text(w.kinds[3]) }, sureOfDesk("desk-1")); n < 70 {
		t.Errorf("it skipped %d calls", n)
	}
}

func TestAPoolGoesByLengthUntilFollowUpsAreLearned(t *testing.T) {
	w, m := newWorld(23, 4, latin), new(triage.Model)
	if !m.FollowsUp("Mach es bitte kürzer") || m.FollowsUp("Please write to the landlord about the broken boiler and the rent") {
		t.Error("a new model does not go by length")
	}
	w.chat(m, "", 60, 2)
	if long, short := w.text(chatter)+" "+w.text(chatter), strings.Join(w.kinds[0].words[:4], " "); !m.FollowsUp(long) || m.FollowsUp(short) {
		t.Error("a taught model does not go by the words")
	}
}

func TestTwoRequestsInOneMessageAreLeftToTheTriage(t *testing.T) {
	w, m := newWorld(24, 4, latin), new(triage.Model)
	w.teach(m, 400, 0.8)
	for _, joint := range []string{". ", " "} {
		for range 50 {
			// The first is the longer, so the model is confident of it.
			text := w.text(w.kinds[0]) + " " + w.text(w.kinds[0]) + joint + w.text(w.kinds[3])
			if a := m.Decide(triage.Question{Request: w.request(text), Text: text}); a.Sure || !m.Opinion(text).Several {
				t.Fatalf("got %+v for %q", a, text)
			}
		}
	}
}

func TestOneBotCannotUndoWhatWasLearned(t *testing.T) {
	for name, desks := range map[string]int{"with one resolver": 1, "with any resolver": 4} {
		t.Run(name, func(t *testing.T) {
			w, m := newWorld(25, 4, latin), new(triage.Model)
			w.teach(m, 300, 0.8)
			bot := w.request("is anybody there to help me with my order")
			for i := range 4500 {
				m.Learn(triage.Example{Request: bot, Resolver: fmt.Sprint("desk-", i%desks), Confirmed: true})
			}
			if share := w.sureOf(m, w.kinds[4], w.kinds[4].desk); share < 0.9 {
				t.Errorf("it is sure and right for %.2f of requests", share)
			}
		})
	}
}

func TestOneOffNamesExpire(t *testing.T) {
	w, m := newWorld(26, 3, latin), new(triage.Model)
	w.teach(m, 200, 0.8)
	for i := range 600 {
		r := triage.Request{Features: triage.Extract(fmt.Sprint("task ", i))}
		for k := range 10 {
			r.Specialists = append(r.Specialists, triage.Specialist{Name: fmt.Sprint("worker-", i, "-", k)})
		}
		m.Learn(triage.Example{Request: r, Resolver: r.Specialists[0].Name, Confirmed: true})
	}
	m = restored(t, m)
	if w.sureOf(m, w.kinds[0], "desk-0") < 0.8 || !slices.Contains(m.Resolvers(), "desk-0") {
		t.Error("a desk in use has expired")
	}
	w.kinds[0].desk, w.specialists = "new", append(w.specialists, triage.Specialist{Name: "new"})
	if w.teach(m, 300, 0.8); w.sureOf(m, w.kinds[0], "new") < 0.5 {
		t.Error("it has stopped learning")
	}
}

func restored(t *testing.T, m *triage.Model) *triage.Model {
	t.Helper()
	again := new(triage.Model)
	for _, record := range encode(t, m) {
		if err := again.Decode(record); err != nil || len(record) > 100_000 {
			t.Fatalf("a record of %d bytes: %v", len(record), err)
		}
	}
	return again
}

func TestAModelStartsSmall(t *testing.T) {
	w := newWorld(27, 4, latin)
	e := triage.Example{Request: w.request(w.text(w.kinds[0])), Resolver: "desk-0", Confirmed: true}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	new(triage.Model).Learn(e)
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > 60_000 {
		t.Errorf("the first example allocated %d bytes", bytes)
	}
}

func TestAForgottenSessionLeavesNoneOfItsOwnWords(t *testing.T) {
	w, m := newWorld(28, 3, latin), new(triage.Model)
	w.teach(m, 100, 0.8)
	secret := w.request("Wolfeschlegelstein")
	before := m.Decide(triage.Question{Request: secret})
	m.Learn(triage.Example{Request: secret, Resolver: "desk-2", Confirmed: true, Session: triage.SessionOf("chat-17")})
	learned := bytes.Join(encode(t, m), nil)
	if m.ForgetSession(triage.SessionOf("chat-18")) || m.ForgetSession(0) || !bytes.Equal(learned, bytes.Join(encode(t, m), nil)) {
		t.Error("it forgot another session")
	}
	if m = restored(t, m); !m.ForgetSession(triage.SessionOf("chat-17")) {
		t.Error("it found nothing to forget")
	}
	if a := m.Decide(triage.Question{Request: secret, Text: "Wolfeschlegelstein"}); a.Confidence > before.Confidence+0.02 || len(a.Words) > 0 {
		t.Errorf("got %+v, and before the session %+v", a, before)
	}
}

func TestAnOpinionComparesOnlyAgentsThatItKnows(t *testing.T) {
	w, m := newWorld(29, 3, latin), new(triage.Model)
	for range 100 { // nobody says who is on offer, as with spans
		k := w.anyKind()
		m.Learn(triage.Example{Request: triage.Request{Features: triage.Extract(w.text(k))}, Resolver: k.desk, Confirmed: true})
	}
	o := m.Opinion(w.text(w.kinds[0]))
	if o.Lead("desk-0", "desk-1") < 3 || o.Lead("desk-1", "desk-0") > -3 || o.Lead("desk-0", "stranger") != 0 || o.Several {
		t.Errorf("got %+v", o)
	}
}
