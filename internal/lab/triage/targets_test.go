// These measure accuracy on thousands of messages, which takes too long under the
// race detector. CI runs the tests that have PublicData in their names without it.
//go:build !race

package triage_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"cadmas/core/conversation"
	"cadmas/internal/lab/triage"
	"cadmas/internal/service"
	"cadmas/internal/testkit"
)

var shuffles = flag.Int("shuffles", 0, "play every public case and hardship, in this many shuffled orders")

// public returns the set of a public file with one of its triages.
func public(t *testing.T, file, name string, shuffle bool) triage.Set {
	t.Helper()
	sets, _, err := triage.Read(testkit.Data(t, "triage-"+file+".jsonl"), triage.Options{Shuffle: shuffle})
	if err != nil {
		t.Fatal(err)
	}
	return sets[slices.IndexFunc(sets, func(s triage.Set) bool { return s.Triage == name })]
}

func play(t *testing.T, s triage.Set, messages []triage.Message) []triage.Turn {
	t.Helper()
	router, done, err := triage.Sidecar(service.DefaultSettings()).Start(1)
	if err != nil {
		t.Fatal(err)
	}
	defer done()
	turns, err := triage.Player{Router: router}.Play(t.Context(), s, messages)
	if err != nil {
		t.Fatal(err)
	}
	return turns
}

// rates holds the percentages of a stretch.
type rates struct{ triageWrong, wrong, saved, unresolvedSaved float64 }

func ratesOf(t *testing.T, episodes [][]triage.Turn, start, end int) rates {
	t.Helper()
	var turns []triage.Turn
	for _, episode := range episodes {
		turns = append(turns, episode[start:end]...)
	}
	c := triage.Count(turns)
	percent := func(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }
	r := rates{percent(c.TriageWrong, c.Resolved), percent(c.Wrong, c.Resolved), percent(c.Saved, c.Resolved), percent(c.UnresolvedSaved, c.Unresolved)}
	t.Logf("messages %4d to %4d: %4.1f%% wrong alone, %4.1f%% with the sidecar, %4.1f%% without a call", start+1, end, r.triageWrong, r.wrong, r.saved)
	return r
}

func TestMostWrongTurnsAndCallsGoOnPublicData(t *testing.T) {
	t.Run("banking", func(t *testing.T) {
		s := public(t, "banking", "gpt-5.2", false)
		episodes := [][]triage.Turn{play(t, s, s.Episode(1))}
		if first, last := ratesOf(t, episodes, 0, 300), ratesOf(t, episodes, 3000, 3500); first.wrong > first.triageWrong || last.wrong > 0.4*last.triageWrong || last.saved < 80 {
			t.Errorf("got %+v at first and %+v at last", first, last)
		}
	})
	t.Run("assistant", func(t *testing.T) {
		s := public(t, "assistant", "minilm", false)
		episodes := [][]triage.Turn{play(t, s, s.Episode(1))}
		if all, last := ratesOf(t, episodes, 0, 3500), ratesOf(t, episodes, 3000, 3500); all.unresolvedSaved > 20 || last.wrong > 5 || last.saved < 75 {
			t.Errorf("got %+v in all and %+v at last", all, last)
		}
	})
}

// hardship changes the messages of an episode, given a way to name a wrong agent.
type hardship func(rng *rand.Rand, m *triage.Message, other func(than string) string)

func triageRightFor(share float64) hardship {
	return func(rng *rand.Rand, m *triage.Message, other func(string) string) {
		if m.Proposed = m.Resolver; m.Resolver == "" || rng.Float64() > share {
			m.Proposed = other(m.Resolver)
		}
	}
}

func seldomReported(rng *rand.Rand, m *triage.Message, _ func(string) string) {
	if rng.Float64() > 0.3 {
		m.Reported = ""
	}
}

func misreported(rng *rand.Rand, m *triage.Message, other func(string) string) {
	if m.Resolver != "" && rng.Float64() < 0.1 {
		m.Reported = other(m.Resolver)
	}
}

// endure plays shuffled episodes of both public sets, and passes each set's on.
func endure(t *testing.T, hardships []hardship, check func(*testing.T, [][]triage.Turn)) {
	if *shuffles == 0 {
		t.Skip("this takes minutes; give -shuffles a number")
	}
	for _, file := range []string{"banking", "assistant"} {
		t.Run(file, func(t *testing.T) {
			s := public(t, file, "minilm", true)
			var episodes [][]triage.Turn
			for seed := range uint64(*shuffles) {
				rng, messages := rand.New(rand.NewPCG(seed, 0)), s.Episode(seed)
				other := func(than string) string { return anyBut(rng, s.Specialists[""], than) }
				for i := range messages {
					for _, change := range hardships {
						change(rng, &messages[i], other)
					}
				}
				episodes = append(episodes, play(t, s, messages))
			}
			check(t, episodes)
		})
	}
}

func anyBut(rng *rand.Rand, names []string, but string) string {
	for {
		if name := names[rng.IntN(len(names))]; name != but {
			return name
		}
	}
}

func TestANearlyPerfectTriageIsNotMadeWorse(t *testing.T) {
	endure(t, []hardship{triageRightFor(0.99)}, func(t *testing.T, episodes [][]triage.Turn) {
		for _, stage := range [][2]int{{0, 300}, {300, 1000}, {1000, 2000}, {2000, 3000}, {3000, 3500}} {
			if r := ratesOf(t, episodes, stage[0], stage[1]); r.wrong > r.triageWrong+0.5 {
				t.Error("it is more than half a point worse")
			}
		}
	})
}

func TestErrorsFallByAThirdWithPoorReports(t *testing.T) {
	for name, hardships := range map[string][]hardship{
		"30% known": {seldomReported}, "10% wrong": {misreported},
		"30% known, a good triage": {triageRightFor(0.88), seldomReported}, "10% wrong, a good triage": {triageRightFor(0.88), misreported},
	} {
		t.Run(name, func(t *testing.T) {
			endure(t, hardships, func(t *testing.T, episodes [][]triage.Turn) {
				if r := ratesOf(t, episodes, 3000, 3500); r.wrong > r.triageWrong*2/3 {
					t.Error("they fell by less")
				}
			})
		})
	}
}

// The triage goes on proposing what it did before the move.
func TestAnIntentFollowsToAnotherDesk(t *testing.T) {
	if *shuffles == 0 {
		t.Skip("this takes minutes; give -shuffles a number")
	}
	s, intents := public(t, "banking", "minilm", true), intentsOf(t, "triage-banking.jsonl")
	var followed, asked [4]int // by tens of messages since the move
	for seed := range uint64(*shuffles) {
		rng, messages := rand.New(rand.NewPCG(seed, 0)), s.Episode(seed)
		const move = 1500
		desks := map[string]string{}
		for _, m := range messages[:3] {
			desks[intents[m.Text]] = anyBut(rng, s.Specialists[""], m.Resolver)
		}
		for i, m := range messages[move:] {
			if desk := desks[intents[m.Text]]; desk != "" {
				messages[move+i].Resolver, messages[move+i].Reported = desk, desk
			}
		}
		seen := map[string]int{}
		for _, turn := range play(t, s, messages)[move:] {
			if intent := intents[turn.Text]; desks[intent] != "" {
				ten := min(seen[intent]/10, 3)
				seen[intent]++
				if asked[ten]++; turn.Agent == turn.Resolver {
					followed[ten]++
				}
			}
		}
	}
	t.Logf("by tens of messages since the move, %v of %v followed", followed, asked)
	if 2*followed[2] <= asked[2] {
		t.Error("most of the third ten went elsewhere")
	}
}

func intentsOf(t *testing.T, file string) map[string]string {
	t.Helper()
	raw, err := os.ReadFile(testkit.Data(t, file))
	if err != nil {
		t.Fatal(err)
	}
	intents := map[string]string{}
	for line := range bytes.Lines(raw) {
		var m struct{ Text, Intent string }
		if err := json.Unmarshal(line, &m); err != nil {
			t.Fatal(err)
		}
		intents[strings.TrimSpace(m.Text)] = m.Intent
	}
	return intents
}

func TestJoinedRequestsFromPublicDataAreSeldomDecidedWithoutTheTriage(t *testing.T) {
	for _, file := range []string{"banking", "assistant"} {
		t.Run(file, func(t *testing.T) {
			s := public(t, file, "minilm", false)
			messages := s.Episode(1)
			taught, rest := messages[:2000], messages[2000:]
			for i := 0; i+1 < len(rest); i += 2 {
				if a, b := rest[i], rest[i+1]; a.Resolver != b.Resolver && a.Resolver != "" && b.Resolver != "" {
					joint := []string{". ", ". Also ", " and "}[i%3]
					taught = append(slices.Clip(taught), triage.Message{Text: a.Text + joint + b.Text, Proposed: a.Resolver})
				}
			}
			c := triage.Count(play(t, s, taught)[2000:])
			if t.Logf("%d of %d needed no call", c.UnresolvedSaved, c.Unresolved); 10*c.UnresolvedSaved > c.Unresolved {
				t.Error("that is more than one in ten")
			}
		})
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

func TestPlantedWrongTurnsAreFoundInPublicData(t *testing.T) {
	quick, slow := []string{"english-sticky", "chinese-tools"}, []string{"english-hub", "english-tools", "chinese-hub", "chinese-sticky"}
	eachPublic(t, quick, slow, func(t *testing.T, log triage.Log) {
		scores := watch(t, log)
		wantScore(t, scores[:100], 0.9, 0.6)
		wantScore(t, scores, 0.96, 0.92)
	})
}

func TestRealWrongTurnsOfMagenticOneAreFoundInPublicData(t *testing.T) {
	wantScore(t, watch(t, readLog(t, testkit.Data(t, "conversations/magentic-one.jsonl"))), 0.7, 0.5)
}

func TestTriageFollowsTheConversationsInPublicData(t *testing.T) {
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
