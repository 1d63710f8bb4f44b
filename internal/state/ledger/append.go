package ledger

import (
	"runtime"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

const (
	// maxQueue bounds the appends that wait for the disk.
	maxQueue = 8192
	// commitBytes ends a commit well before Badger's cap on a transaction.
	commitBytes = 256 << 10
)

// request is one call of Append.
type request struct {
	namespace string
	events    []event.Event
	effects   []fold.Effect
	err       error
	done      chan struct{}
}

// Append stores events in a namespace, all or none, and returns once they are
// synced and folded. It fills in their times and ids. An event that has a Time
// is a late report; if that is beyond the horizon, it counts as new.
//
// Concurrent calls share a commit: whoever gets the turn writes for all that wait.
func (l *Ledger) Append(namespace string, events ...event.Event) ([]fold.Effect, error) {
	r := &request{namespace: namespace, events: events, done: make(chan struct{})}
	l.queueMu.Lock()
	if len(l.queue) >= maxQueue {
		l.queueMu.Unlock()
		return nil, contract.StorageUnavailable.Errorf("%d writes are waiting for the disk; try again shortly", maxQueue)
	}
	l.queue = append(l.queue, r)
	l.queueMu.Unlock()
	for {
		select {
		case <-r.done:
			return r.effects, r.err
		case l.turn <- struct{}{}:
			runtime.Gosched() // under load, this lets more requests join the commit
			l.commit()
			<-l.turn
		}
	}
}

// commit writes as many waiting requests as fit in one transaction.
func (l *Ledger) commit() {
	b := newBatch()
	for b.bytes < commitBytes {
		r := l.dequeue()
		if r == nil {
			break
		}
		if r.err = l.admit(r); r.err != nil {
			close(r.done)
			continue
		}
		b.requests = append(b.requests, r)
		for i := range r.events {
			l.stamp(r.namespace, &r.events[i])
			l.stageOwn(&b, &r.events[i])
		}
	}
	if len(b.requests) == 0 {
		return
	}
	err := l.flush(&b)
	for _, r := range b.requests {
		if err != nil {
			r.err = contract.StorageUnavailable.Errorf("nothing was stored, so send it again later: %v", err)
		} else {
			l.absorb(r)
		}
		close(r.done)
	}
}

// flush writes a batch with the clock. It needs the turn.
func (l *Ledger) flush(b *batch) error {
	b.put(clockKey, l.clock)
	err := b.write(l.kv)
	l.mu.Lock()
	l.failure = err
	l.mu.Unlock()
	if err == nil {
		l.applyConflicts(b)
		l.post(b.unsent)
	}
	return err
}

func (l *Ledger) dequeue() *request {
	l.queueMu.Lock()
	defer l.queueMu.Unlock()
	if len(l.queue) == 0 {
		return nil
	}
	r := l.queue[0]
	l.queue[0], l.queue = nil, l.queue[1:]
	return r
}

// admit makes the checks that hold only while nothing else is written.
func (l *Ledger) admit(r *request) error {
	ns := l.namespaces[r.namespace]
	if ns == nil {
		if len(l.namespaces) >= contract.MaxNamespaces {
			return contract.LimitExceeded.Errorf("namespace %q would pass the limit of %d namespaces; use one that exists", r.namespace, contract.MaxNamespaces)
		}
		return nil
	}
	floor, first := l.floor(ns), ns.state.FirstOutcome
	for _, e := range r.events {
		if e.Retraction != nil && first != 0 && max(e.Retraction.Since, first) < floor {
			return contract.BeyondHorizon.Errorf("outcomes from before %s are past the retention or were imported; retract only later ones",
				contract.TimeOf(event.Event{Time: floor}.At()))
		}
	}
	return nil
}

// floor returns the earliest time that an event can still alter. ns may be nil.
func (l *Ledger) floor(ns *namespace) int64 {
	floor := l.Now().Add(-l.opts.Horizon).UnixNano()
	if ns != nil {
		floor = max(floor, ns.floor)
	}
	return floor
}

func (l *Ledger) stamp(namespace string, e *event.Event) {
	l.keepPace()
	floor := l.floor(l.namespaces[namespace])
	l.clock.Seq++
	l.clock.Time = max(l.Now().UnixNano(), l.clock.Time+1, floor)
	e.Namespace, e.Origin, e.Seq, e.Recorded = namespace, l.clock.Origin, l.clock.Seq, l.clock.Time
	if e.Time < floor || e.Time > e.Recorded || e.Time == 0 || l.ClockErr() != nil {
		e.Time = e.Recorded
	}
}

// stage adds an event to the batch, with everything that must change with it.
func (l *Ledger) stage(b *batch, e event.Event, encoded []byte) {
	at := string(e.Position())
	b.set(eventPrefix(e.Namespace)+at, encoded)
	if e.Retraction != nil {
		b.set(exclusionPrefix(e.Namespace)+at, encoded)
	}
	for _, key := range indexKeys(e) {
		b.extend(l.kv, key, at)
	}
	ns := l.namespaces[e.Namespace]
	if ns == nil {
		b.set(namespacePrefix+e.Namespace, []byte{})
		return
	}
	if e.Retraction != nil && ns.exclusions.coversWinner(e) {
		l.stageRefold(b, event.Event{Namespace: e.Namespace}) // the loser may be of any age
	}
	if ns.meanwhile != nil {
		ns.arrivals.Store(at, true)
	}
	if ns.snapshot.covers(e) {
		// A restart from this snapshot would never see the event.
		b.set(imageKey(e.Namespace, snapshotKind), nil)
	}
}

// ensure returns a namespace, which it adds to memory if need be. It needs the turn.
func (l *Ledger) ensure(name string) *namespace {
	ns := l.namespaces[name]
	if ns == nil {
		ns = &namespace{name: name, state: fold.New(l.opts.Rules), exclusions: newExclusions()}
		l.mu.Lock()
		l.namespaces[name] = ns
		l.mu.Unlock()
	}
	return ns
}

// absorb folds a request that is on disk.
func (l *Ledger) absorb(r *request) {
	ns := l.ensure(r.namespace)
	ns.mu.Lock()
	defer ns.mu.Unlock()
	for _, e := range r.events {
		if e.Retraction != nil {
			ns.exclusions.add(exclusionOf(e))
		}
		ns.notice(e)
		var effect fold.Effect
		if ns.exclusions.standing(e) == counts {
			effect = ns.state.Apply(e)
		}
		l.cells.Add(int64(effect.Cells))
		r.effects = append(r.effects, effect)
	}
}

// notice marks what an event outdates. It needs the turn.
func (ns *namespace) notice(e event.Event) {
	if ns.snapshot.covers(e) {
		ns.snapshot = nil
	}
	if e.Reach() < ns.state.Head {
		ns.stale = true
	}
	if ns.meanwhile != nil {
		ns.meanwhile = append(ns.meanwhile, e)
	}
	ns.unsaved++
}
