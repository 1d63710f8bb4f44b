package fleet

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"

	"cadmas/core/conversation"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/state/store"
	"cadmas/internal/testkit"
)

const secret = "my zolpidem prescription never came"

// wrongTurn is a conversation in which triage first tries sales.
func wrongTurn(session, text string, at time.Time) contract.Steps {
	in := contract.Steps{Session: session, Specialists: []string{"sales", "refunds"}, Steps: []contract.ConversationStep{
		{Type: conversation.User, Text: text},
		{Type: conversation.Handoff, Agent: "triage", To: "sales"},
		{Type: conversation.Handoff, Agent: "sales", To: "triage"},
		{Type: conversation.Handoff, Agent: "triage", To: "refunds"},
		{Type: conversation.Tool, Agent: "refunds", Name: "refund"},
		{Type: conversation.Reply, Agent: "refunds"},
	}}
	for i := range in.Steps {
		in.Steps[i].ID, in.Steps[i].Time = fmt.Sprint(i), contract.TimeOf(at.Add(time.Duration(i)*time.Microsecond))
	}
	return in
}

func (s *sidecar) tell(in contract.Steps) {
	s.t.Helper()
	_, err := s.Steps(s.t.Context(), in)
	must(s.t, err)
}

// traces returns what a text leaves in a record: itself, and its features.
func traces(text string) [][]byte {
	return [][]byte{[]byte(text), base64.StdEncoding.AppendEncode(nil, triage.Extract(text).Terms)}
}

// holders names the stores, streams and files that have a trace of a text.
func holders(t *testing.T, text, serverDir string, all ...*sidecar) (found []string) {
	look := func(where string, data []byte) {
		unpacked, _ := s2.Decode(nil, data)
		for _, trace := range traces(text) {
			if bytes.Contains(data, trace) || bytes.Contains(unpacked, trace) {
				found = append(found, where)
			}
		}
	}
	for n, s := range all {
		for _, kv := range []store.KV{s.events, s.decisions} {
			must(t, kv.Scan(store.Range{}, func(key string, value []byte) error { look(fmt.Sprintf("%d %q", n, key), value); return nil }))
		}
	}
	for _, name := range []string{"cadmas_log", "cadmas_decisions"} {
		stream, err := all[0].fleet.js.Stream(t.Context(), name)
		must(t, err)
		for seq := range stream.CachedInfo().State.LastSeq {
			if m, err := stream.GetMsg(t.Context(), seq+1); err == nil {
				look(name, m.Data)
			}
		}
	}
	for _, trace := range traces(text) {
		found = append(found, testkit.FilesWith(t, serverDir, string(trace))...)
	}
	return found
}

func awaitNoHolders(t *testing.T, text, serverDir string, all ...*sidecar) {
	t.Helper()
	await(t, "the text to go", func() error {
		if found := holders(t, text, serverDir, all...); found != nil {
			return fmt.Errorf("it is in %v", found)
		}
		return nil
	})
}

func (s *sidecar) awaitWrongTurns(want int) {
	s.t.Helper()
	await(s.t, "the wrong turns", func() error {
		activity, _ := s.Activity(s.t.Context(), contract.ActivityQuery{})
		page, err := s.Decisions(s.t.Context(), contract.DecisionQuery{Verdict: contract.VerdictMisdelegation})
		if activity.Misdelegations != want || len(page.Decisions) != want || !s.inStep() {
			return fmt.Errorf("%d are counted and %d listed, want %d: %w", activity.Misdelegations, len(page.Decisions), want, err)
		}
		return nil
	})
}

func TestAnErasureReachesEveryMemberAndTheStreamsAndOutlivesLateCopies(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	url, _ := startServerIn(t, dir, documentedPermissions(t))
	url = strings.Replace(url, "//", "//sidecar:secret@", 1)
	a, down, cutOff := newSidecar(t, url, 1), newSidecar(t, url, 2).join(), newSidecar(t, url, 3)
	chat := wrongTurn("chat", secret, time.Now().Add(-time.Minute))
	ask := contract.Handoff{Session: "chat", Task: &contract.Task{Text: secret}, Candidates: []string{"x"}}
	a.tell(chat) // both conversations leave in one message
	a.tell(wrongTurn("other", "where is my kettle", time.Now()))
	d, err := a.Handoff(t.Context(), ask)
	must(t, err)
	a.report(contract.Outcome{DecisionID: d.ID}, 1)
	a.join()
	down.awaitWrongTurns(2)
	down.leave()
	unshared, err := cutOff.Handoff(t.Context(), ask)
	must(t, err)
	if _, err := a.Outcome(t.Context(), contract.Outcome{DecisionID: unshared.ID, Result: &contract.Result{Text: secret}}); err != nil {
		t.Fatal(err)
	}
	if found := fmt.Sprint(holders(t, secret, dir, a, down)); !strings.Contains(found, "cadmas_log") || !strings.Contains(found, "cadmas_decisions") || !strings.Contains(found, ".blk") {
		t.Fatalf("the search finds it only in %s", found)
	}

	must(t, a.DeleteSession(t.Context(), contract.Erasure{Session: "chat"}))
	a.tell(chat)
	cutOff.tell(chat)
	awaitNoHolders(t, secret, dir, a, down.rejoin(), cutOff.join())

	empty := newSidecar(t, url, 4).join()
	for _, s := range []*sidecar{a, down, cutOff, empty} {
		s.awaitWrongTurns(1)
		agree(t, "x", tally{1, 1}, s)
		if _, err := s.Session(t.Context(), "", "chat"); !contract.SessionNotFound.Is(err) {
			t.Errorf("the session gave %v", err)
		}
	}
	down.tell(wrongTurn("chat", "the name is free again", time.Now()))
	for _, s := range []*sidecar{a, down, cutOff, empty} {
		s.awaitWrongTurns(2)
	}
}

func TestADeletedNamespaceLeavesTheStreams(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	url, _ := startServerIn(t, dir, "")
	a, b := newSidecar(t, url, 1).join(), newSidecar(t, url, 2).join()
	a.tell(wrongTurn("chat", secret, time.Now()))
	_, err := a.Handoff(t.Context(), contract.Handoff{Task: &contract.Task{Text: secret}, Candidates: []string{"x"}})
	must(t, err)
	b.awaitWrongTurns(1)
	must(t, b.DeleteNamespace(t.Context(), "default"))
	awaitNoHolders(t, secret, dir, a, b)
}

func TestExpiredTextLeavesTheStreamAndAnErasureTheCheckpoint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	url, _ := startServerIn(t, dir, "")
	a := newSidecar(t, url, 1).join()
	a.tell(wrongTurn("chat", secret, time.Now()))
	a.awaitWrongTurns(1)
	brief := service.DefaultSettings()
	brief.Retention = time.Second
	time.Sleep(1300 * time.Millisecond)
	a.restart(brief, true).join()
	a.decisions = store.Memory() // this store never expires anything
	awaitNoHolders(t, secret, dir, a)

	remembers := func(s *sidecar) bool { return bytes.Contains(s.export(), []byte(`"postings"`)) }
	if !remembers(a.rejoin()) {
		t.Fatal("the checkpoint has no request to forget")
	}
	shared := func() *jetstream.ObjectInfo {
		bucket, err := a.fleet.js.ObjectStore(t.Context(), "cadmas_snapshots")
		must(t, err)
		info, err := bucket.GetInfo(t.Context(), "default")
		must(t, err)
		return info
	}
	must(t, a.DeleteSession(t.Context(), contract.Erasure{Session: "chat"}))
	testkit.Eventually(t, "the fleet's checkpoint to forget it", func() bool {
		return !remembers(a) && shared().Metadata[revisionKey] == "1" && testkit.FilesWith(t, dir, `"postings"`) == nil
	})
}
