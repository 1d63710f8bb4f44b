package ledger

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"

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
// synced and applied. It fills in their times and ids. An event that has a Time
// is a late report and takes that place in the log or, if that is beyond the
// horizon, the earliest place that is left.
//
// Concurrent calls share a commit: whoever gets the write lock writes for all that wait.
func (l *Ledger) Append(namespace string, events ...event.Event) ([]fold.Effect, error) {
	r := &request{namespace: namespace, events: events, done: make(chan struct{})}
	if len(events) == 1 && events[0].Brake != nil {
		// The brake must work under overload and on a full disk, so it commits alone.
		alone, b := make(chan *request, 1), l.newBatch()
		b.urgent = true
		alone <- r
		l.withWriteLock(func() { l.commit(b, alone) })
		return r.effects, r.err
	}
	select {
	case l.queue <- r:
	default:
		return nil, contract.StorageUnavailable.Errorf("%d writes are waiting for the disk; try again shortly", maxQueue)
	}
	for {
		select {
		case <-r.done:
			return r.effects, r.err
		case l.writeLock <- struct{}{}:
			runtime.Gosched() // under load, this lets more requests join the commit
			l.commit(l.newBatch(), l.queue)
			l.releaseWriteLock()
		}
	}
}

// Delete discards a namespace's events and all that they taught, on every
// sidecar of a fleet. The name can be used again at once. It returns the deletion's Until.
func (l *Ledger) Delete(namespace string) (until int64, err error) {
	until = l.opts.Now().UnixNano()
	_, err = l.Append(namespace, event.Event{Deletion: &event.Deletion{Until: until}})
	return until, err
}

// commit writes as many waiting requests as fit in one transaction, and answers
// each of them. It does not panic. The caller holds the write lock.
func (l *Ledger) commit(b *batch, queue <-chan *request) {
	var taken []*request
	defer func() {
		cause := recover()
		if cause != nil {
			l.opts.Log.Error("a commit panicked", "panic", cause, "stack", string(debug.Stack()))
		}
		for _, r := range taken {
			if cause != nil && r.err == nil {
				r.err = fmt.Errorf("the commit panicked: %v", cause)
			}
			close(r.done)
		}
	}()
	added := additions{agents: map[string][]string{}}
	for b.bytes < commitBytes && len(queue) > 0 {
		r := <-queue
		taken = append(taken, r)
		if r.err = l.admit(r, &added); r.err != nil {
			continue
		}
		for i := range r.events {
			l.stamp(r.namespace, &r.events[i])
			l.stageOwn(b, &r.events[i])
		}
	}
	if len(b.events) == 0 {
		return
	}
	effects, err := l.flush(b)
	for _, r := range taken {
		switch {
		case r.err != nil:
		case err != nil:
			r.err = contract.StorageUnavailable.Errorf("nothing was stored, so send it again later: %v", err)
		default:
			r.effects, effects = slices.Clip(effects[:len(r.events)]), effects[len(r.events):]
		}
	}
}

// stageOwn adds to the batch an event that this ledger has stamped.
func (l *Ledger) stageOwn(b *batch, e *event.Event) {
	related := l.related(b, *e)
	if e.Outcome != nil {
		e.Outcome.Round = l.round(*e, related)
	}
	encoded := b.encode(e)
	l.stage(b, *e, encoded, related)
	if l.opts.Fleet {
		b.set(newKey(*e), encoded)
		b.unsent++
	}
}

// stage adds an event to the batch, with everything that must change with it.
// The caller holds the write lock.
func (l *Ledger) stage(b *batch, e event.Event, encoded []byte, related []event.Event) {
	l.stageConflicts(b, e, related)
	at := string(e.Position())
	b.events = append(b.events, e)
	b.set(eventPrefix(e.Namespace)+at, encoded)
	if isExclusion(e) {
		b.set(exclusionPrefix(e.Namespace)+at, encoded)
	}
	for _, key := range indexKeys(e) {
		b.extend(key, at)
	}
	ns := l.namespace(e.Namespace)
	if ns == nil {
		b.set(namespacePrefix+e.Namespace, []byte{})
		return
	}
	if e.Deletion != nil || e.Retraction != nil && ns.exclusions.coversWinner(e) {
		l.stageRefold(b, e.Namespace, 0) // what this changes may be of any age
	}
	if ns.folding != nil {
		ns.folding.passOver.Store(at, true)
	}
	if ns.snapshot.isAlteredBy(e) {
		b.set(headerKey(e.Namespace, snapshotKind), nil) // or a restart from it would never see the event
	}
}

// stageRefold has a namespace folded again from a time on.
func (l *Ledger) stageRefold(b *batch, namespace string, from int64) {
	marker := event.Event{Namespace: namespace, Time: from}
	if ns := l.namespace(namespace); ns != nil && ns.snapshot.isAlteredBy(marker) {
		b.set(headerKey(namespace, snapshotKind), nil)
	}
	b.refolds = append(b.refolds, marker)
}

// flush writes a batch, brings memory up to it, and returns the effect of each
// of its events. The caller holds the write lock.
func (l *Ledger) flush(b *batch) ([]fold.Effect, error) {
	b.put(clockKey, l.clock)
	err := b.write()
	if err != nil || !b.urgent {
		l.failure.Store(&err)
	}
	if err != nil {
		return nil, err
	}
	for name, conflicts := range b.conflicts {
		ns := l.ensure(name)
		ns.change(func() { ns.exclusions.add(conflicts...) })
	}
	for _, marker := range b.refolds {
		ns := l.ensure(marker.Namespace)
		l.outdateSaved(ns, marker)
		ns.upkeep.outOfOrder.Add(1)
	}
	effects := make([]fold.Effect, len(b.events))
	for i, e := range b.events {
		effects[i] = l.applyCommitted(e)
	}
	if l.unsent.Add(int64(b.unsent)); b.unsent > 0 {
		signal(l.posted)
	}
	return effects, nil
}
