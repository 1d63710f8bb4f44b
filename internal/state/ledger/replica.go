package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

const (
	// cursorKey holds how far the fleet's stream has been read.
	cursorKey = "cursor"
	// fleetRest is the least pause after a refold in a fleet, where events arrive
	// slightly out of order all the time.
	fleetRest = 3 * time.Second
	// fleetSnapshotLag keeps a snapshot clear of the events that a failover holds up.
	fleetSnapshotLag = 30 * time.Second
	// peerLead is how far another sidecar's clock can move this one's forward.
	peerLead = 30 * time.Second
)

// Replica is a ledger as its fleet sees it. Events leave through an outbox that
// is written with them, and come in through Receive, as lines of JSON. An
// event's position is the same everywhere, so one that is stored is known again.
type Replica struct{ l *Ledger }

// Replica needs a ledger that was opened for a fleet.
func (l *Ledger) Replica() Replica { return Replica{l} }

// Horizon returns how long events are kept.
func (r Replica) Horizon() time.Duration { return r.l.opts.Horizon }

// Cursor reads what Receive was last given. There is none unless the ledger has
// been in a fleet ever since.
func (r Replica) Cursor(into any) (found bool, err error) { return r.l.get(cursorKey, into) }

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
	return l.kv.Write([]store.Change{{Key: cursorKey}})
}

// Receive stores events with a cursor, in one commit, and returns those that
// were new. Any that the outbox holds have reached the fleet, and leave it.
func (r Replica) Receive(lines []byte, cursor any) (fresh []event.Event, err error) {
	var events []event.Event
	var encoded [][]byte
	for line := range bytes.Lines(lines) {
		var e event.Event
		if err := errors.Join(json.Unmarshal(line, &e), checkEvent(e)); err != nil {
			r.l.opts.Log.Error("passing over a line in the fleet's stream that is no event", "error", err)
			continue
		}
		// It is stored as it came, so that what a later version added is kept.
		events, encoded = append(events, e), append(encoded, bytes.TrimSpace(line))
	}
	l := r.l
	l.withTurn(func() {
		b, latest := newBatch(), l.opts.Now().Add(peerLead).UnixNano()
		for i, e := range events {
			if ns := l.namespaces[e.Namespace]; ns != nil && e.Time < ns.floor || b.get(l.kv, eventKey(e)) != nil {
				l.stageEcho(&b, e)
				continue
			}
			l.clock.Time = max(l.clock.Time, min(e.Recorded, latest))
			l.stageConflicts(&b, e, l.related(&b, e))
			l.stage(&b, e, encoded[i])
			if e.Retraction != nil {
				// It also covers a repeat with the same id, from a time that its origin never saw.
				l.stageRefold(&b, event.Event{Namespace: e.Namespace})
			}
			fresh = append(fresh, e)
		}
		b.put(cursorKey, cursor)
		if err = l.flush(&b); err != nil {
			return
		}
		for _, e := range fresh {
			l.absorb(&request{namespace: e.Namespace, events: []event.Event{e}})
			if ns := l.namespaces[e.Namespace]; ns.stale && e.Outcome == nil && e.Hindsight == nil {
				ns.waiting = append(ns.waiting, make(chan struct{})) // an operator's change is worth a refold at once
			}
		}
	})
	return fresh, err
}

// check refuses what would break the fold, here and after every restart.
func checkEvent(e event.Event) error {
	if e.Time <= 0 || e.Origin == "" || e.Outcome != nil && e.Outcome.Learned && e.Outcome.Score == nil {
		return errors.New("it lacks its time, origin or score")
	}
	return contract.CheckName("its namespace", e.Namespace)
}
