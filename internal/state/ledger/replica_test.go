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
			now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
			var peers []*peer
			for i := range 3 {
				peers = append(peers, &peer{t: t, kv: store.Memory(), now: &now})
				peers[i].restart()
			}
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
