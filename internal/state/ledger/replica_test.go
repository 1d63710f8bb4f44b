package ledger

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"cadmas/core"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

// peer is a replica, and how far it has read a stream that is a slice.
type peer struct {
	*Ledger
	t    *testing.T
	kv   store.KV
	now  *time.Time
	read int
}

func (p *peer) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *peer) restart() {
	var err error
	p.Ledger, err = Open(p.kv, Options{Horizon: horizon, Now: func() time.Time { return *p.now }, Log: slog.New(slog.DiscardHandler), Fleet: true})
	p.must(err)
}

// exchange sends the outbox, and reads on from again messages before its cursor.
func (p *peer) exchange(stream *[][]byte, again int) {
	out, err := p.Replica().NextBatch("", 1<<20, *p.now)
	p.must(err)
	*stream = append(*stream, out.Lines)
	for p.read = max(p.read-again, 0); p.read < len(*stream); p.read++ {
		_, err := p.Replica().Receive((*stream)[p.read], p.read)
		p.must(err)
	}
}

// gossip does random things to peers, and returns the first report of each decision.
func gossip(rng *rand.Rand, peers []*peer, stream *[][]byte) (first []*event.Outcome) {
	for n := range 300 {
		p, decision := peers[rng.IntN(len(peers))], fmt.Sprint(n/8+rng.IntN(6))
		*p.now = p.now.Add(time.Minute)
		known, err := p.ByDecision("n", decision)
		p.must(err)
		switch ns, roll := p.namespace("n"), rng.IntN(20); {
		case roll < 14 && len(known) == 0:
			e := scored(fmt.Sprint("o", n), string(rune('a'+rng.IntN(2))), rng.Float64())
			e.Outcome.Decisions = []string{decision}
			_, err := p.Append("n", e)
			p.must(err)
			if !slices.ContainsFunc(first, func(o *event.Outcome) bool { return o.Decisions[0] == decision }) {
				first = append(first, e.Outcome)
			}
		case roll < 14 || ns == nil:
		case roll < 17:
			p.exchange(stream, rng.IntN(3))
		case roll < 19:
			p.must(p.saveSnapshot(p.t.Context(), ns, p.now.UnixNano()))
		default:
			p.restart()
		}
	}
	return first
}

func (p *peer) check(plain *core.Evidence) {
	p.t.Helper()
	p.View("n", func(s *fold.State) {
		if got, want := beliefsOf(p.t, s.Evidence("")), beliefsOf(p.t, plain); !maps.Equal(got, want) || p.Replica().Unsent() != 0 {
			p.t.Fatalf("with %d unsent:\n got %v\nwant %v", p.Replica().Unsent(), got, want)
		}
	})
}

func TestReplicasFoldTheEarliestReportOfEachDecisionWhateverTheOrder(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			peers, _ := newPeers(t, 3)
			var stream [][]byte
			plain := core.NewEvidence()
			for _, o := range gossip(rand.New(rand.NewPCG(seed, 8)), peers, &stream) {
				plain.Learn(core.Outcome{Cell: o.Cell, Score: *o.Score})
			}
			for _, p := range slices.Concat(peers, peers) {
				p.exchange(&stream, 0)
			}
			for _, p := range peers {
				p.must(p.maintain(t.Context(), p.namespace("n")))
				p.check(plain)
				p.restart()
				p.check(plain)
			}
		})
	}
}

func TestAReplicaKeepsWhatALaterVersionAddedAndPassesOverRubbish(t *testing.T) {
	p := &peer{t: t, kv: store.Memory(), now: new(time.Now())}
	p.restart()
	head := fmt.Sprintf(`{"namespace":"n","time":%d,"origin":"later"`, p.now.UnixNano())
	novel := head + `,"seq":1,"new_kind":{}}` + "\n"
	fresh, err := p.Replica().Receive([]byte(strings.Join([]string{"no JSON", "{}", head + `,"outcome":{"learned":true}}`, novel}, "\n")), 0)
	p.must(err)
	p.must(p.Replica().Requeue())
	if out, err := p.Replica().NextBatch("", 1<<20, *p.now); len(fresh) != 1 || string(out.Lines) != novel || err != nil {
		t.Errorf("took %+v, and would pass on %q, %v", fresh, out.Lines, err)
	}
}

func newPeers(t *testing.T, n int) (peers []*peer, now *time.Time) {
	now = new(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))
	for i := range n {
		peers = append(peers, &peer{t: t, kv: store.Memory(), now: now})
		peers[i].restart()
	}
	return peers, now
}

// add appends an event a second after the last.
func (p *peer) add(e event.Event) {
	p.t.Helper()
	*p.now = p.now.Add(time.Second)
	_, err := p.Append("n", e)
	p.must(err)
}

// shareCheckpoint advances the peer's checkpoint, and has the others adopt it.
func (p *peer) shareCheckpoint(others ...*peer) {
	before, _ := p.Replica().Cutoffs(*p.now)
	p.must(p.Replica().Advance(p.t.Context(), before))
	c, err := p.Replica().Checkpoint("n")
	p.must(err)
	for _, other := range others {
		p.must(other.Replica().Adopt(p.t.Context(), "n", c))
	}
}

func (p *peer) wantOneOutcome(when string) {
	p.t.Helper()
	for range 2 {
		p.namespace("n").upkeep.awaited.Store(true)
		p.must(p.maintain(p.t.Context(), p.namespace("n")))
		p.View("n", func(s *fold.State) {
			if got := s.Evidence("").Observations(core.Cell{Agent: "a", Skill: "code"}); got != 1 {
				p.t.Errorf("%s, %d outcomes count", when, got)
			}
		})
		p.restart()
	}
}

func TestANewReplicaKnowsTheIDsOfOldOutcomesThatAreInTheCheckpoint(t *testing.T) {
	peers, now := newPeers(t, 2)
	first, second := peers[0], peers[1]
	var stream [][]byte
	old := scored("old", "a", 1)
	old.Time = now.Add(-2 * horizon).UnixNano()
	first.add(old)
	first.exchange(&stream, 0)
	*now = now.Add(horizon / 2)
	first.shareCheckpoint(second)
	second.exchange(&stream, 0)
	second.wantOneOutcome("after the stream")

	second.add(scored("old", "a", 1))
	for _, p := range []*peer{second, first} {
		p.exchange(&stream, 0)
		p.wantOneOutcome("after a repeat")
	}
}

func TestADeletionReachesEveryReplicaAndSparesWhatCameAfterIt(t *testing.T) {
	peers, now := newPeers(t, 4)
	first, cutOff, offline, fresh := peers[0], peers[1], peers[2], peers[3]
	var stream [][]byte
	first.add(scored("in the checkpoint", "a", 1))
	first.exchange(&stream, 0)
	*now = now.Add(2 * horizon)
	first.shareCheckpoint(cutOff, offline)
	cutOff.add(scored("before", "a", 1))
	offline.add(scored("long unsent", "a", 1))
	*now = now.Add(time.Second)
	_, err := first.Delete("n")
	first.must(err)
	cutOff.add(scored("after", "a", 1))
	for _, p := range []*peer{first, cutOff, first} {
		p.exchange(&stream, 0)
	}
	first.wantOneOutcome("where it was deleted")
	cutOff.wantOneOutcome("where that was not known")

	// The deletion itself expires, and the checkpoint carries it on.
	*now = now.Add(2 * horizon)
	first.shareCheckpoint(offline, fresh)
	stream, first.read = nil, 0
	for _, p := range []*peer{offline, first, fresh} {
		p.exchange(&stream, 0)
		p.wantOneOutcome("after the horizon")
	}
}
