package fleet

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

var readingSeeds = flag.Int("reading-seeds", 4, "how many seeds to try for steps in any order")

var desks = []string{"sales", "refunds", "shipping"}

// makeUp returns a conversation of a few requests, some with a wrong turn.
func makeUp(rng *rand.Rand, session string) contract.Steps {
	in, start := contract.Steps{Session: session, Specialists: desks}, time.Now().Add(-time.Minute)
	add := func(kind conversation.Type, agent, to, text string) {
		n := len(in.Steps)
		step := contract.ConversationStep{ID: fmt.Sprint("s", n), Time: contract.TimeOf(start.Add(time.Duration(n) * time.Second / 10)), Type: kind, Agent: agent, To: to, Text: text}
		if kind == conversation.Tool {
			step.Name = "work"
		}
		in.Steps = append(in.Steps, step)
	}
	letter := func() rune { return 'a' + rng.Int32N(26) }
	for range 1 + rng.IntN(3) {
		order := rng.Perm(len(desks))
		right, wrong := desks[order[0]], desks[order[1]]
		add(conversation.User, "", "", fmt.Sprintf("my %c%c%c%c is wrong", letter(), letter(), letter(), letter()))
		switch rng.IntN(4) {
		case 0:
			add(conversation.Handoff, "triage", wrong, "")
			add(conversation.Handoff, wrong, "triage", "")
			add(conversation.Handoff, "triage", right, "")
		case 1:
			add(conversation.Handoff, "triage", wrong, "")
			add(conversation.Handoff, wrong, right, "")
		case 2: // both had work to do
			add(conversation.Handoff, "triage", wrong, "")
			add(conversation.Tool, wrong, "", "")
			add(conversation.Handoff, wrong, right, "")
		default:
			add(conversation.Handoff, "triage", right, "")
		}
		add(conversation.Tool, right, "", "")
		add(conversation.Reply, right, "", "")
	}
	return in
}

// reading spells out what a sidecar makes of its conversations.
func (s *sidecar) reading(all []contract.Steps) string {
	var out strings.Builder
	for _, in := range all {
		session, _ := s.Session(s.t.Context(), "", in.Session)
		fmt.Fprintf(&out, "%s has %d steps\n", in.Session, len(session.Steps))
		page, err := s.Decisions(s.t.Context(), contract.DecisionQuery{Session: in.Session})
		must(s.t, err)
		for _, r := range page.Decisions {
			fmt.Fprintln(&out, " ", r.ID, r.Text, r.From, r.Chosen(), r.Previous, r.State)
			for _, o := range r.Outcomes {
				fmt.Fprintln(&out, "   ", o.Verdict, o.BetterAgent, o.Why)
			}
		}
	}
	for _, lesson := range s.lessons() {
		fmt.Fprintln(&out, lesson)
	}
	activity, err := s.Activity(s.t.Context(), contract.ActivityQuery{})
	must(s.t, err)
	if fmt.Fprintln(&out, "wrong turns:", activity.Misdelegations); activity.Triage != nil {
		fmt.Fprintln(&out, "lessons:", activity.Triage.Total.Requests, activity.Triage.Total.TriageWrong)
	}
	return out.String()
}

// lessons returns in order those that count in the log, each with a sum of the words that it teaches.
func (s *sidecar) lessons() (all []string) {
	standing := map[string]event.Reading{}
	must(s.t, s.events.Scan(store.Range{Prefix: "e/"}, func(_ string, value []byte) error {
		var e event.Event
		err := json.Unmarshal(value, &e)
		if r := e.Reading; r != nil && r.Seen >= standing[r.Session+r.Key].Seen {
			standing[r.Session+r.Key] = *r
		}
		return err
	}))
	for _, key := range slices.Sorted(maps.Keys(standing)) {
		if l := standing[key].Lesson; l != nil {
			all = append(all, fmt.Sprint(key, l.Label, crc32.ChecksumIEEE(l.Features.Terms)))
		}
	}
	return all
}

// stopLearning keeps triage without an opinion. That is stored with a message when
// it first arrives, and so depends on which other conversations came before.
func (s *sidecar) stopLearning() {
	_, err := s.PutNamespace(s.t.Context(), "default", contract.Namespace{Learning: new(false)})
	must(s.t, err)
}

// kill restarts a sidecar on what a crash could leave: all of its events, and its
// decisions as they were at the last kill.
func (s *sidecar) kill(saved map[*sidecar]store.KV) {
	s.leave()
	events, decisions := copyOf(s.t, s.events), saved[s]
	saved[s] = copyOf(s.t, s.decisions)
	s.stop()
	s.events, s.decisions = events, decisions
	s.rejoin()
}

// makeUpPieces returns some conversations, and the same split, shuffled and partly repeated.
func makeUpPieces(rng *rand.Rand) (whole, pieces []contract.Steps) {
	for n := range 8 {
		in := makeUp(rng, fmt.Sprint("chat", n))
		whole = append(whole, in)
		steps := slices.Concat(in.Steps, in.Steps[rng.IntN(len(in.Steps)):])
		rng.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
		for some := range slices.Chunk(steps, 1+rng.IntN(5)) {
			pieces = append(pieces, contract.Steps{Session: in.Session, Specialists: desks, Steps: some})
		}
	}
	return whole, pieces
}

// scatter gives pieces to the members of a new fleet, which meanwhile crash, leave and
// join. It returns the members, all joined.
func scatter(t *testing.T, url string, rng *rand.Rand, pieces []contract.Steps) (all []*sidecar) {
	saved := map[*sidecar]store.KV{}
	for n := range uint64(3) {
		all = append(all, newSidecar(t, url, n+1).join())
		saved[all[n]] = store.Memory()
		all[n].stopLearning()
	}
	rng.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	for _, piece := range pieces {
		s := all[rng.IntN(len(all))]
		switch s.tell(piece); rng.IntN(12) {
		case 0:
			s.kill(saved)
		case 1:
			s.leave()
		case 2:
			s.join()
		}
	}
	for _, s := range all {
		s.join()
	}
	return all
}

func TestStepsInAnyPiecesAndOrderGiveEveryMemberTheSameReading(t *testing.T) {
	for seed := range uint64(*readingSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 22))
			url, _ := startServer(t)
			alone := newSidecar(t, url, 9).restart(service.DefaultSettings(), false)
			alone.stopLearning()
			whole, pieces := makeUpPieces(rng)
			for _, in := range whole {
				alone.tell(in)
			}
			want := alone.reading(whole)
			if strings.Contains(want, "wrong turns: 0") {
				t.Fatal("these conversations test nothing")
			}

			all := scatter(t, url, rng, pieces)
			for n, s := range append(all, newSidecar(t, url, 4).join()) {
				await(t, "the same reading", func() error {
					if got := s.reading(whole); got != want {
						return fmt.Errorf("member %d has\n%s\nand a sidecar that got each conversation whole has\n%s", n, got, want)
					}
					return nil
				})
			}
		})
	}
}

func TestAVerdictOnAMemberThatIsBehindCreditsTheAgentThatWorked(t *testing.T) {
	for _, seen := range []int{0, 2, 3} {
		t.Run(fmt.Sprint("after ", seen, " steps"), func(t *testing.T) {
			a, behind := pair(t)
			in := wrongTurn("chat", "I want my money back", time.Now())
			a.join()
			if seen > 0 {
				a.tell(contract.Steps{Session: in.Session, Specialists: in.Specialists, Steps: in.Steps[:seen]})
				behind.join()
				await(t, "the first steps", func() error { _, err := behind.Decision(t.Context(), "", firstJob(t, a)); return err })
				behind.leave()
			}
			a.tell(in)
			_, err := behind.Outcome(t.Context(), contract.Outcome{Session: "chat", Success: new(true), Source: contract.FromHuman})
			must(t, err)
			time.Sleep(2 * time.Second)

			agree(t, "refunds", tally{1, 1}, behind.join(), a)
			agree(t, "sales", tally{}, behind, a)
			behind.awaitWrongTurns(1)
			a.awaitWrongTurns(1)
		})
	}
}

func firstJob(t *testing.T, s *sidecar) string {
	session, err := s.Session(t.Context(), "", "chat")
	must(t, err)
	return session.Steps[1].DecisionID
}
