package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// The outbox holds a copy of each event until it has been read back from the
// fleet's stream. Those that are offered again sort before those that are new.
const (
	outboxPrefix = "u/"
	againPrefix  = outboxPrefix + "again/"
	newPrefix    = outboxPrefix + "new/"
)

func againKey(e event.Event) string { return againPrefix + eventKey(e) }
func newKey(e event.Event) string {
	return fmt.Sprintf("%s%016x.%016x", newPrefix, e.Seq, e.Recorded)
}

// openOutbox counts what is unsent. Outside a fleet, events get no entry in the
// outbox, so it drops the cursor: a sidecar without one shares its whole log.
func (l *Ledger) openOutbox() error {
	if l.opts.Fleet {
		return l.kv.Scan(store.Range{Prefix: outboxPrefix}, func(string, []byte) error {
			l.unsent.Add(1)
			return nil
		})
	}
	if cursor, err := l.kv.Get(cursorKey); cursor == nil || err != nil {
		return err
	}
	return l.deleteKeys(false, cursorKey)
}

// stageDelivered takes out of the outbox an event that is in the stream.
func (l *Ledger) stageDelivered(b *batch, e event.Event) {
	for _, key := range []string{newKey(e), againKey(e)} {
		if l.unsent.Load() > 0 && b.get(key) != nil {
			b.set(key, nil)
			b.unsent--
			return
		}
	}
}

// Unsent returns how many events the outbox holds.
func (r Replica) Unsent() int { return int(r.l.unsent.Load()) }

// Posted signals after events have entered the outbox.
func (r Replica) Posted() <-chan struct{} { return r.l.posted }

// OutboxBatch is a run of events from the outbox, as lines of JSON.
type OutboxBatch struct {
	Lines []byte
	// Last is where the next batch starts, and More says whether there is one.
	Last string
	More bool
}

// NextBatch returns the events that follow another batch's Last: as many as fit
// in limit bytes, or else one. An event that has waited so long that the fleet's
// checkpoint may pass it first is moved to the earliest time that is safe. Now is
// the time by the fleet's servers.
func (r Replica) NextBatch(past string, limit int, now time.Time) (OutboxBatch, error) {
	out, oldest := OutboxBatch{Last: past}, r.stepsBeyondHorizon(now, outboxSteps).UnixNano()
	var late []event.Event
	err := r.l.kv.Scan(store.Range{Prefix: outboxPrefix, Past: past}, func(key string, line []byte) error {
		if out.More = len(out.Lines) > 0 && len(out.Lines)+len(line) > limit; out.More {
			return store.Stop
		}
		out.Lines, out.Last = append(append(out.Lines, line...), '\n'), key
		if !strings.HasPrefix(key, newPrefix) {
			return nil
		}
		var e event.Event
		err := json.Unmarshal(line, &e)
		if e.Time < max(oldest, r.l.namespace(e.Namespace).checkpointed()) {
			late = append(late, e)
		}
		return err
	})
	if err != nil || len(late) == 0 {
		return out, err
	}
	if r.l.withWriteLock(func() { err = r.l.moveUnsent(late, r.stepsBeyondHorizon(now, 0).UnixNano()) }); err != nil {
		return out, err
	}
	return r.NextBatch(past, limit, now)
}

// moveUnsent stores unsent events again, above a floor. The caller holds the write lock.
func (l *Ledger) moveUnsent(events []event.Event, floor int64) error {
	b := l.newBatch()
	for _, e := range events {
		if b.get(eventKey(e)) != nil {
			l.stageConflict(b, e.Namespace, conflict{reference: referenceTo(e)})
			l.stageRefold(b, e.Namespace, e.Time)
		}
		if e.Steps != nil || e.Reading != nil { // its text has expired, and an erasure of it may have too
			l.stageDelivered(b, e)
			b.erase = true
			continue
		}
		l.moveAbove(max(floor, l.floor(l.namespace(e.Namespace))), &e)
		encoded := b.encode(e)
		l.stage(b, e, encoded, l.related(b, e))
		b.set(newKey(e), encoded)
	}
	_, err := l.flush(b)
	return err
}

// Requeue offers the whole log to the fleet again, whatever its origins. Reading
// the stream from its start then leaves in the outbox only what that lacks.
func (r Replica) Requeue() error {
	l, b := r.l, r.l.newBatch()
	flush := func() (err error) {
		l.withWriteLock(func() { _, err = l.flush(b) })
		b = l.newBatch()
		return err
	}
	for ns := range l.allNamespaces() {
		prefix := eventPrefix(ns.name)
		err := l.kv.Scan(store.Range{Prefix: prefix, Past: prefix + string(event.JustBefore(ns.checkpointed()))}, func(_ string, line []byte) error {
			var e event.Event
			if err := json.Unmarshal(line, &e); err != nil {
				return err
			}
			if l.isWorthSharing(e) && b.get(newKey(e)) == nil && b.get(againKey(e)) == nil {
				b.set(againKey(e), slices.Clone(line))
				b.unsent++
			}
			if b.bytes < commitBytes {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
	}
	return flush()
}

func (l *Ledger) isWorthSharing(e event.Event) bool {
	s := l.standing(e)
	return s != isDuplicate && s != isDiscarded || e.Deletion != nil || e.Erasure != nil
}
