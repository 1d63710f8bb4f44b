package otlp

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cadmas/internal/contract"
)

// The limits that docs/guides/traces.md states.
const (
	// maxHeld bounds the bytes of the spans that wait for their traces. Half as much
	// again is allowed for each of the traces that were read and the turns that wait.
	maxHeld       = 64 << 20
	maxTraceSpans = 10_000
	maxThreads    = 100_000
	// traceTimeout is how long after its latest span a trace is kept: to complete
	// it or, once it is read, to know a span that is sent again.
	traceTimeout = 5 * time.Minute
	// Batches overtake each other, so a whole trace, and then its session, must be quiet for a while.
	traceQuiet     = time.Second
	sessionQuiet   = 1500 * time.Millisecond
	maxSessionWait = 10 * time.Second
)

// Assembler gathers spans into traces and traces into sessions, in bounded memory.
// It is not safe for concurrent use.
type Assembler struct {
	// deliver is set for files, which have no clock and wait only for room.
	deliver       func(contract.Steps) error
	waiting, read *queue[traceID, *trace]
	sessions      *queue[scoped, []*turn]
	threads       *simplelru.LRU[scoped, *thread]
	// balance is how many more handoffs each agent has made than it has received.
	balance *simplelru.LRU[scoped, int]
	tally
}

// scoped is a session or an agent in its namespace.
type scoped struct{ namespace, name string }

type trace struct {
	spans map[spanID]*span
	// checked says that it was found incomplete, and has had no span since.
	checked bool
	// counted is what it was counted as when it was last read.
	counted []reason
}

func newAssembler() *Assembler {
	threads, _ := simplelru.NewLRU[scoped, *thread](maxThreads, nil) // fails only for a size below 1
	balance, _ := simplelru.NewLRU[scoped, int](maxThreads, nil)
	return &Assembler{
		waiting: newQueue[traceID, *trace](), read: newQueue[traceID, *trace](), sessions: newQueue[scoped, []*turn](),
		threads: threads, balance: balance, tally: tally{notes: map[reason]*contract.TraceNote{}},
	}
}

// add takes a batch's spans, and returns how many of them its traces had no room for.
func (a *Assembler) add(b *batch, now time.Time) (excess int) {
	for _, s := range b.spans {
		in := a.waiting
		if a.read.Contains(s.trace) {
			in = a.read
		}
		t, known := in.Peek(s.trace)
		if !known {
			t = &entry[*trace]{value: &trace{spans: map[spanID]*span{}}}
		}
		if t.value.spans[s.id] != nil {
			continue
		}
		if len(t.value.spans) == maxTraceSpans {
			excess++
			continue
		}
		t.value.spans[s.id], t.value.checked = s, false
		size := s.size()
		if in == a.read && s.kind > plumbing { // it is read again
			a.read.Remove(s.trace)
			in, size = a.waiting, size+t.size
		}
		in.touch(s.trace, t.value, size, now)
	}
	a.spans, a.rejected = a.spans+len(b.spans)-excess, a.rejected+b.invalid+excess
	return excess
}

// collect returns the steps that are due, or all of them. It leaves half of the room for spans free.
func (a *Assembler) collect(now time.Time, all bool) (due []contract.Steps) {
	crowded := func() bool { return a.waiting.size > maxHeld/2 }
	for _, id := range a.waiting.Keys() {
		t, _ := a.waiting.Peek(id)
		if now.Sub(t.latest) < traceQuiet && !crowded() {
			break
		}
		if !t.value.checked {
			if tree := newTree(t.value.spans); tree.whole() {
				a.readTrace(id, t, tree, now)
			}
			t.value.checked = true
		}
	}
	for id, t, ok := a.waiting.GetOldest(); ok && (all || crowded() || now.Sub(t.latest) > traceTimeout); id, t, ok = a.waiting.GetOldest() {
		a.readTrace(id, t, newTree(t.value.spans), now)
	}
	for _, t, ok := a.read.GetOldest(); ok && (a.read.size > maxHeld/2 || now.Sub(t.latest) > traceTimeout); _, t, ok = a.read.GetOldest() {
		a.read.RemoveOldest()
	}
	for _, session := range a.sessions.Keys() {
		if s, _ := a.sessions.Peek(session); all || a.sessions.size > maxHeld/2 || now.Sub(s.latest) >= sessionQuiet || now.Sub(s.first) >= maxSessionWait {
			a.sessions.Remove(session)
			for steps := range slices.Chunk(a.join(session, s.value), contract.MaxSteps) {
				due = append(due, contract.Steps{Namespace: session.namespace, Session: session.name, Steps: steps, Traced: true})
			}
		}
	}
	return due
}

// readTrace moves a trace's turns to their sessions.
func (a *Assembler) readTrace(id traceID, held *entry[*trace], tree *tree, now time.Time) {
	t := held.value
	a.waiting.Remove(id)
	a.read.touch(id, t, held.size, now)
	if tree.kinds[adapter] && a.deliver == nil {
		a.recount(id, t, []reason{adapted})
		return
	}
	turns := write(tree.turns, "")
	a.recount(id, t, reasonsFor(tree, turns))
	for _, next := range turns {
		next.torn = tree.torn()
		a.queue(scoped{next.namespace, cmp.Or(next.session, tree.session, next.team, id.String())}, next, now)
	}
}

func (a *Assembler) queue(session scoped, t *turn, now time.Time) {
	var earlier []*turn
	if s, ok := a.sessions.Peek(session); ok {
		earlier = s.value
	}
	size := 512 + len(t.input.text)
	for _, s := range t.steps {
		size += 512 + len(s.Text)
	}
	a.sessions.touch(session, append(earlier, t), size, now)
}

// join returns the steps of a session's turns.
func (a *Assembler) join(session scoped, turns []*turn) (steps []contract.ConversationStep) {
	// Of a turn that was read twice, the later reading saw more.
	slices.Reverse(turns)
	slices.SortStableFunc(turns, func(a, b *turn) int { return cmp.Or(cmp.Compare(a.start, b.start), slices.Compare(a.id[:], b.id[:])) })
	turns = slices.CompactFunc(turns, func(a, b *turn) bool { return a.id == b.id && a.trace == b.trace })
	// Turns that come late or again cannot lean on those after them, and get a thread of their own.
	th := &thread{}
	if latest, known := a.threads.Get(session); known && turns[0].start > latest.last.start {
		th = latest
	} else if !known || turns[len(turns)-1].start >= latest.last.start {
		a.threads.Add(session, th)
	}
	for _, t := range turns {
		balance, _ := a.balance.Get(scoped{t.namespace, t.agent})
		next := th.follow(t, balance < 0)
		if steps = append(steps, next...); next[0].Gap && !t.torn {
			a.count(sampled, t.trace, 1)
		}
		if t.to != "" {
			received, _ := a.balance.Get(scoped{t.namespace, t.to})
			a.balance.Add(scoped{t.namespace, t.agent}, balance+1)
			a.balance.Add(scoped{t.namespace, t.to}, received-1)
		}
	}
	return steps
}

// queue holds values in the order in which they were last added to, and knows their size.
type queue[K comparable, V any] struct {
	*simplelru.LRU[K, *entry[V]]
	size int
}

type entry[V any] struct {
	value         V
	size          int
	first, latest time.Time
}

func newQueue[K comparable, V any]() *queue[K, V] {
	q := &queue[K, V]{}
	q.LRU, _ = simplelru.NewLRU(math.MaxInt, func(_ K, e *entry[V]) { q.size -= e.size })
	return q
}

// touch stores a value that has grown by size, and moves it to the back.
func (q *queue[K, V]) touch(key K, value V, size int, now time.Time) {
	e, ok := q.Get(key)
	if !ok {
		e = &entry[V]{first: now}
		q.Add(key, e)
	}
	e.value, e.size, e.latest = value, e.size+size, now
	q.size += size
}
