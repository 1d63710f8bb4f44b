package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"cadmas/core/triage"
	"cadmas/internal/state/event"
)

// An erasure is an exclusion, so the events that it covers stop counting at once,
// whenever they arrive. They are then deleted, and upkeep takes what triage had
// kept of them out of the saved states.

// Erase deletes a conversation's events, on every sidecar of a fleet. The outcomes
// of its decisions stay. Its name can be used again at once.
func (l *Ledger) Erase(namespace, session string, decisions []string) (erasure event.Erasure, err error) {
	erasure = event.Erasure{Session: session, Decisions: decisions, Until: l.opts.Now().UnixNano()}
	if _, err = l.Append(namespace, event.Event{Erasure: &erasure}); err == nil {
		l.withWriteLock(func() { err = l.deleteErased(namespace, erasure) })
	}
	return erasure, err
}

// Erasures returns the erasures within the horizon, by namespace. A deletion
// is among them as one with no session.
func (l *Ledger) Erasures() map[string][]event.Erasure {
	all := map[string][]event.Erasure{}
	for ns := range l.allNamespaces() {
		if some := ns.erasures(); some != nil {
			all[ns.name] = some
		}
	}
	return all
}

func (ns *namespace) erasures() (all []event.Erasure) {
	ns.mu.RLock()
	defer ns.mu.RUnlock()
	for _, x := range ns.exclusions.all {
		if x.Erasure != nil {
			all = append(all, *x.Erasure)
		} else if x.Deletion != nil && x.Deletion.Until != 0 {
			all = append(all, event.Erasure{Until: x.Deletion.Until})
		}
	}
	return all
}

// Erased reports whether an erasure covers a decision, or what happened in a
// session at a time. Both names may be empty.
func (l *Ledger) Erased(namespace, session, decision string, at time.Time) (erased bool) {
	l.namespace(namespace).read(func(x *exclusions) {
		erased = x.erasedDecisions[decision] || x.erased[session].covers(at)
	})
	return erased
}

// Deleted reports whether the namespace was deleted after a time.
func (l *Ledger) Deleted(namespace string, at time.Time) (deleted bool) {
	l.namespace(namespace).read(func(x *exclusions) { deleted = x.deleted.covers(at.Add(1)) })
	return deleted
}

// read shows the exclusions, unless ns is nil.
func (ns *namespace) read(f func(*exclusions)) {
	if ns != nil {
		ns.mu.RLock()
		defer ns.mu.RUnlock()
		f(ns.exclusions)
	}
}

// erasedSpan is what the erasures of one thing cover: the events that had been
// recorded by one time, and those that tell of what had happened by another.
type erasedSpan struct{ recorded, until int64 }

func (s erasedSpan) with(recorded, until int64) erasedSpan {
	return erasedSpan{max(s.recorded, recorded), max(s.until, until)}
}

func (s erasedSpan) covers(at time.Time) bool {
	return s.until != 0 && !at.After(time.Unix(0, s.until))
}

func (x *exclusions) erases(e event.Event) bool {
	if o := e.Outcome; o != nil { // format 1 kept a conversation's lessons in outcomes
		return o.Label != nil && slices.ContainsFunc(o.Decisions, func(id string) bool { return x.erasedDecisions[id] })
	}
	span, found := x.erased[e.Session()]
	return found && (e.Recorded <= span.recorded || e.Began() <= span.until)
}

// deleteErased deletes the events that an erasure covers, with their copies in the
// outbox, and has the namespace folded without them. The caller holds the write lock.
func (l *Ledger) deleteErased(namespace string, erasure event.Erasure) error {
	keys := []string{sessionKey(namespace, erasure.Session)}
	for _, id := range erasure.Decisions {
		keys = append(keys, decisionKey(namespace, id))
	}
	ns, read := l.namespace(namespace), l.newBatch()
	var erased []event.Event
	for _, key := range keys {
		for at := range strings.FieldsSeq(string(read.get(key))) {
			if e := read.eventAt(eventPrefix(namespace) + at); e != nil && ns.exclusions.erases(*e) {
				erased = append(erased, *e)
			}
		}
	}
	for some := range slices.Chunk(erased, keysPerDeletion/4) {
		b := l.newBatch()
		for _, e := range some {
			if l.stageDelivered(b, e); e.Steps == nil {
				l.stageRefold(b, namespace, e.Time)
			}
		}
		b.stageDeletion(some)
		if _, err := l.flush(b); err != nil {
			return err
		}
	}
	return read.err
}

func (l *Ledger) noteErasure(ns *namespace) {
	l.hasErasures.Store(true)
	ns.upkeep.erasureDue.Store(true)
}

// finishErasures deletes what a crash or a late write has left of erased
// conversations, and has the checkpoint forget them. The caller holds the upkeep lock.
func (l *Ledger) finishErasures(ctx context.Context, ns *namespace) (err error) {
	erasures := slices.DeleteFunc(ns.erasures(), func(x event.Erasure) bool { return x.Session == "" })
	if len(erasures) == 0 {
		return nil
	}
	for _, erasure := range erasures {
		if l.withWriteLock(func() { err = l.deleteErased(ns.name, erasure) }); err != nil || ctx.Err() != nil {
			return err
		}
	}
	state, err := l.readState(ns.name, ns.checkpoint)
	if err != nil {
		return err
	}
	erasures = slices.DeleteFunc(erasures, func(x event.Erasure) bool { return !state.Triage().ForgetSession(triage.SessionOf(x.Session)) })
	if len(erasures) == 0 {
		return l.sweepChunks(ns.name, true) // a snapshot that held them has been dropped
	}
	saved, err := l.writeChunks(ns.name, state)
	if err != nil {
		return err
	}
	saved.Before, saved.Since, saved.Revision = ns.checkpoint.Before, ns.checkpoint.Since, ns.checkpoint.Revision+int64(len(erasures))
	return l.replaceCheckpoint(ns.name, saved)
}

// WithoutErased returns lines from the fleet's stream without those whose text has
// been erased, and whether any of them is an erasure or a deletion itself.
func (r Replica) WithoutErased(lines []byte) (kept []byte, erases bool) {
	if !r.l.hasErasures.Load() && !bytes.Contains(lines, []byte(`"erasure":`)) && !bytes.Contains(lines, []byte(`"deletion":`)) {
		return lines, false
	}
	for line := range bytes.Lines(lines) {
		var e event.Event
		_ = json.Unmarshal(line, &e) // what is no event stays
		if erases = erases || e.Erasure != nil || e.Deletion != nil; !r.l.namespace(e.Namespace).hasErased(e) {
			kept = append(kept, line...)
		}
	}
	return kept, erases
}

// hasErased reports whether an event holds text that must go. ns may be nil.
func (ns *namespace) hasErased(e event.Event) (erased bool) {
	hasText := e.Session() != "" || e.Registered != nil || e.Outcome != nil && e.Outcome.Label != nil
	ns.read(func(x *exclusions) { erased = x.erases(e) || hasText && e.Arrived() <= x.deleted.recorded })
	return erased
}
