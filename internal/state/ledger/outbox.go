package ledger

import (
	"encoding/json"
	"fmt"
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

	requeueBytes = 256 << 10
)

func againKey(e event.Event) string { return againPrefix + eventKey(e) }
func newKey(e event.Event) string {
	return fmt.Sprintf("%s%016x.%016x", newPrefix, e.Seq, e.Recorded)
}

// stageOwn adds to the batch an event that this ledger has stamped.
func (l *Ledger) stageOwn(b *batch, e *event.Event) {
	related := l.related(b, *e)
	if e.Outcome != nil {
		e.Outcome.Round = l.round(*e, related)
	}
	l.stageConflicts(b, *e, related)
	data := b.encode(e)
	if l.stage(b, *e, data); l.opts.Fleet {
		b.set(newKey(*e), data)
		b.unsent++
	}
}

// stageEcho takes out of the outbox an event that is in the stream.
func (l *Ledger) stageEcho(b *batch, e event.Event) {
	for _, key := range []string{newKey(e), againKey(e)} {
		if l.unsent.Load() > 0 && b.get(l.kv, key) != nil {
			b.set(key, nil)
			b.unsent--
			return
		}
	}
}

// post counts what a commit has put into the outbox or taken from it.
func (l *Ledger) post(change int) {
	if l.unsent.Add(int64(change)); change > 0 {
		select {
		case l.posted <- struct{}{}:
		default:
		}
	}
}

// Unsent returns how many events the outbox holds.
func (r Replica) Unsent() int { return int(r.l.unsent.Load()) }

// Posted signals after events have entered the outbox.
func (r Replica) Posted() <-chan struct{} { return r.l.posted }

// Parcel is a run of events from the outbox.
type Parcel struct {
	Lines []byte
	// Last is where the next parcel starts, and More says whether there is one.
	Last string
	More bool
}

// Pack returns the events that follow another parcel's Last, up to about limit
// bytes. One that has waited from before oldest may be too late for the fleet's
// checkpoint, so it is dated anew first.
func (r Replica) Pack(past string, limit int, oldest time.Time) (Parcel, error) {
	p := Parcel{Last: past}
	var late []event.Event
	err := r.l.kv.Scan(store.Range{Prefix: outboxPrefix, Past: past}, func(key string, line []byte) error {
		if p.More = len(p.Lines) > 0 && len(p.Lines)+len(line) > limit; p.More {
			return store.Stop
		}
		p.Lines, p.Last = append(append(p.Lines, line...), '\n'), key
		if !strings.HasPrefix(key, newPrefix) {
			return nil
		}
		var e event.Event
		err := json.Unmarshal(line, &e)
		if e.Time < max(oldest.UnixNano(), r.checkpointed(e.Namespace)) {
			late = append(late, e)
		}
		return err
	})
	if err != nil || len(late) == 0 {
		return p, err
	}
	if r.l.withTurn(func() { err = r.l.renew(late, oldest.Add(r.Horizon())) }); err != nil {
		return p, err
	}
	return r.Pack(past, limit, oldest)
}

// renew moves unsent events to the present. It needs the turn.
func (l *Ledger) renew(events []event.Event, now time.Time) error {
	b, at := newBatch(), max(now.UnixNano(), l.Now().UnixNano())
	for i := range events {
		e := &events[i]
		if b.get(l.kv, eventKey(*e)) != nil {
			l.stageConflict(&b, e.Namespace, conflict{reference: referenceTo(*e)})
			l.stageRefold(&b, event.Event{Namespace: e.Namespace, Time: e.Time})
		}
		at = max(at+1, l.floor(l.namespaces[e.Namespace]))
		e.Time = at
		l.stageConflicts(&b, *e, l.related(&b, *e))
		data := b.encode(e)
		l.stage(&b, *e, data)
		b.set(newKey(*e), data)
	}
	if err := l.flush(&b); err != nil {
		return err
	}
	for _, e := range events {
		l.absorb(&request{namespace: e.Namespace, events: []event.Event{e}})
	}
	return nil
}

// Requeue offers the whole log to the fleet again, whatever its origins. Reading
// the stream from its start then leaves in the outbox only what that lacks.
func (r Replica) Requeue() error {
	l, b := r.l, newBatch()
	flush := func() (err error) {
		l.withTurn(func() { err = l.flush(&b) })
		b = newBatch()
		return err
	}
	for _, name := range l.Namespaces() {
		prefix := eventPrefix(name)
		err := l.kv.Scan(store.Range{Prefix: prefix, Past: prefix + string(event.JustBefore(r.checkpointed(name)))}, func(_ string, line []byte) error {
			var e event.Event
			if err := json.Unmarshal(line, &e); err != nil {
				return err
			}
			if l.standing(e) != isDuplicate && b.get(l.kv, newKey(e)) == nil && b.get(l.kv, againKey(e)) == nil {
				b.set(againKey(e), append([]byte(nil), line...))
				b.unsent++
			}
			if b.bytes < requeueBytes {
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
