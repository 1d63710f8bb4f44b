package ledger

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"cadmas/core"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// namespace is what memory holds of one namespace's log.
type namespace struct {
	name string

	// Changing these takes both the write lock and mu. Reading them takes either.
	mu         sync.RWMutex
	state      *fold.State
	exclusions *exclusions
	checkpoint *savedState

	// These are guarded by the write lock.
	snapshot *savedState
	// floor is the time before which the fold is final. It is the checkpoint's,
	// or that of one which is being made.
	floor int64
	// folding is the fold that is under way, or nil.
	folding *foldJob
	// lastReset holds the time of each agent's latest reset, and under "" that of all.
	lastReset map[string]int64
	// waiting holds channels that the next refold closes.
	waiting []chan struct{}

	upkeep schedule
}

// ensure returns a namespace, which it adds to memory if need be. The caller
// holds the write lock.
func (l *Ledger) ensure(name string) *namespace {
	ns := l.namespace(name)
	if ns == nil {
		ns = &namespace{name: name, state: fold.New(l.opts.Rules), exclusions: newExclusions(0), lastReset: map[string]int64{}}
		l.namespaces.Store(name, ns)
		l.namespaceCount++
	}
	return ns
}

// load reads a namespace from the store, in place of whatever memory has of it.
// The caller holds the upkeep lock and the write lock, or is Open.
func (l *Ledger) load(name string) error {
	checkpoint, err := l.readHeader(name, checkpointKind)
	if err != nil {
		return err
	}
	snapshot, err := l.readHeader(name, snapshotKind)
	if err != nil {
		return err
	}
	excluded, err := l.readExclusions(name, checkpoint.since())
	if err != nil {
		return err
	}
	ns := l.ensure(name)
	ns.change(func() { ns.checkpoint, ns.exclusions = checkpoint, excluded })
	ns.snapshot, ns.floor = snapshot, checkpoint.before()
	clear(ns.lastReset)
	if len(excluded.erased) > 0 || excluded.deleted != (erasedSpan{}) {
		l.noteErasure(ns)
	}
	state, events, err := l.fold(context.Background(), ns.newFoldJob(l.latestSaved(ns), endOfTime))
	if err != nil {
		return err
	}
	l.setState(ns, state)
	ns.upkeep.unsaved.Store(int64(events))
	return nil
}

// change runs f with the namespace locked. The caller holds the write lock.
func (ns *namespace) change(f func()) {
	ns.mu.Lock()
	defer ns.mu.Unlock()
	f()
}

// setState replaces the state in memory. The caller holds the write lock.
func (l *Ledger) setState(ns *namespace, state *fold.State) {
	l.cells.Add(int64(state.Cells() - ns.state.Cells()))
	ns.change(func() { ns.state = state })
}

// exists is false from a deletion until the next event. ns may be nil.
func (ns *namespace) exists() bool {
	if ns == nil {
		return false
	}
	ns.mu.RLock()
	defer ns.mu.RUnlock()
	return ns.exclusions.since == 0 || ns.state.Head != ""
}

// applyCommitted brings memory up to an event that is on disk. The caller holds
// the write lock.
func (l *Ledger) applyCommitted(e event.Event) (effect fold.Effect) {
	ns := l.ensure(e.Namespace)
	ns.mu.Lock()
	defer ns.mu.Unlock()
	if isExclusion(e) {
		ns.exclusions.add(exclusionOf(e))
	}
	if e.Reset != nil {
		ns.lastReset[e.Reset.Agent] = max(ns.lastReset[e.Reset.Agent], e.Time)
	}
	if e.Deletion != nil {
		ns.upkeep.expiryDue.Store(0)
	}
	if e.Deletion != nil || e.Erasure != nil || ns.exclusions.erases(e) {
		l.noteErasure(ns)
	}
	l.outdateSaved(ns, e)
	if e.Reach() < ns.state.Head && ns.exclusions.standing(e) == counts {
		ns.upkeep.outOfOrder.Add(1)
	}
	ns.upkeep.unsaved.Add(1)
	effect = l.applyOnArrival(ns, ns.state, e)
	l.cells.Add(int64(effect.Cells))
	return effect
}

// outdateSaved drops the snapshot if an event alters it, and tells the fold that
// is under way. The caller holds the write lock.
func (l *Ledger) outdateSaved(ns *namespace, e event.Event) {
	if ns.snapshot.isAlteredBy(e) {
		ns.snapshot = nil
		if e.Time != 0 {
			ns.upkeep.lateness.Store(int64(l.Now().Sub(time.Unix(0, e.Time))))
		}
	}
	if ns.folding != nil {
		ns.folding.arrivals = append(ns.folding.arrivals, e)
	}
}

// applyOnArrival adds an event to a state that may hold later ones, so the result
// can be approximate. The caller holds the write lock.
func (l *Ledger) applyOnArrival(ns *namespace, state *fold.State, e event.Event) fold.Effect {
	switch {
	case e.Deletion != nil:
		cells := state.Cells()
		*state = *fold.New(l.opts.Rules)
		return fold.Effect{Cells: -cells}
	case e.Payload() == nil, ns.exclusions.standing(e) != counts,
		e.Time < ns.checkpoint.before(), // it is stored only for its id
		e.Outcome != nil && e.Time < max(ns.lastReset[""], ns.lastReset[e.Outcome.Agent]):
		return fold.Effect{}
	}
	return l.apply(state, e)
}

// orderTolerance is how much older than its cell's evidence a moved outcome can
// be and still be learned after it.
const orderTolerance = time.Hour

// apply folds one event. It survives a panic, since the event is on disk and
// would otherwise end every start.
func (l *Ledger) apply(state *fold.State, e event.Event) fold.Effect {
	defer func() {
		if cause := recover(); cause != nil {
			l.opts.Log.Error("passing over an event that cannot be applied", "namespace", e.Namespace, "position", e.Position(), "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	if o := e.Outcome; e.Occurred != 0 && o != nil && o.Learned && hasEvidenceAfter(state, o.Cell, e.Occurred+int64(orderTolerance)) {
		unlearned := *o // it would pass for news of a change
		unlearned.Learned, e.Outcome = false, &unlearned
	}
	return state.Apply(e)
}

func hasEvidenceAfter(state *fold.State, c core.Cell, t int64) bool {
	return slices.ContainsFunc(state.Trends.History(c), func(run fold.Run) bool { return run.Last > t })
}
