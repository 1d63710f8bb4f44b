package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// maxPeerSkew is how far another sidecar's clock can move this one's forward.
const maxPeerSkew = 30 * time.Second

// Replica is a ledger as its fleet sees it. Events leave through an outbox that
// is written with them, and come in through Receive, as lines of JSON. An
// event's position is the same everywhere, so one that is stored is known again.
type Replica struct{ l *Ledger }

// Replica needs a ledger that was opened for a fleet.
func (l *Ledger) Replica() Replica { return Replica{l} }

// Cursor reads what Receive was last given. There is none unless the ledger has
// been in a fleet ever since.
func (r Replica) Cursor(into any) (found bool, err error) { return r.l.get(cursorKey, into) }

// Receive stores events with a cursor, in one commit, and returns those that
// were new. Any that the outbox holds have reached the fleet, and leave it.
func (r Replica) Receive(lines []byte, cursor any) (fresh []event.Event, err error) {
	l := r.l
	var events []event.Event
	var encoded [][]byte
	for line := range bytes.Lines(lines) {
		var e event.Event
		if err := errors.Join(json.Unmarshal(line, &e), checkEvent(e)); err != nil {
			l.opts.Log.Error("passing over a line in the fleet's stream that is no event", "error", err)
			continue
		}
		// It is stored as it came, so that what a later version added is kept.
		events, encoded = append(events, e), append(encoded, bytes.TrimSpace(line))
	}
	l.withWriteLock(func() {
		if fresh, err = l.storeReceived(events, encoded, cursor); err != nil {
			return
		}
		for _, e := range fresh {
			if e.Outcome == nil && e.Hindsight == nil && e.Sessions == nil && e.Session() == "" { // an operator's change is worth a refold at once
				l.refoldNow(l.namespace(e.Namespace))
			}
		}
	})
	return fresh, err
}

// storeReceived ends a commit at each erasure, so that no later event meets one that it covers.
func (l *Ledger) storeReceived(events []event.Event, encoded [][]byte, cursor any) (fresh []event.Event, err error) {
	b := l.newBatch()
	for i, e := range events {
		if l.stageReceived(b, e, encoded[i]); e.Erasure == nil {
			continue
		}
		if _, err := l.flush(b); err != nil {
			return fresh, err
		}
		fresh, b = append(fresh, b.events...), l.newBatch()
		b.err = l.deleteErased(e.Namespace, *e.Erasure)
	}
	b.put(cursorKey, cursor)
	if _, err := l.flush(b); err != nil {
		return fresh, err
	}
	return append(fresh, b.events...), nil
}

func (l *Ledger) stageReceived(b *batch, e event.Event, encoded []byte) {
	if b.get(eventKey(e)) != nil || l.isObsolete(e) {
		l.stageDelivered(b, e)
		return
	}
	l.clock.Time = max(l.clock.Time, min(e.Recorded, l.opts.Now().Add(maxPeerSkew).UnixNano()))
	l.stage(b, e, encoded, l.related(b, e))
	if e.Retraction != nil {
		// It also covers a repeat with the same id, from a time that its origin never saw.
		l.stageRefold(b, e.Namespace, 0)
	}
}

// isObsolete reports whether an event would be deleted if it were stored. The
// caller holds the write lock.
func (l *Ledger) isObsolete(e event.Event) bool {
	ns := l.namespace(e.Namespace)
	if ns == nil {
		return false
	}
	// Of the events in the checkpoint, only recent outcomes are kept, for their ids.
	return ns.exclusions.discards(e.Arrived()) || ns.exclusions.erases(e) || e.Time < ns.floor && (e.Outcome == nil || e.Recorded < l.horizon().UnixNano())
}

// checkEvent refuses what would break the fold, here and after every restart.
func checkEvent(e event.Event) error {
	if e.Time <= 0 || e.Origin == "" || e.Erasure != nil && e.Erasure.Session == "" || e.Outcome != nil && e.Outcome.Learned && e.Outcome.Score == nil {
		return errors.New("it lacks its time, origin, session or score")
	}
	return contract.CheckName("its namespace", e.Namespace)
}
