package ledger

import (
	"bytes"
	"encoding/json"
	"time"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

const (
	// searchBudget bounds the events that one search passes over. Decoding one
	// counts as decodeCost of them.
	searchBudget = 200_000
	decodeCost   = 20
)

// Search selects outcomes, the newest first.
type Search struct {
	Namespace string
	// Contains is some JSON that every wanted event has. Those without it are passed over undecoded.
	Contains string
	// Before, unless it is empty, is where an earlier search ended.
	Before event.Position
	// Since, unless it is zero, ends the search.
	Since time.Time
}

// Search offers outcomes with their latest findings, until offer says that it has
// enough. It returns where to go on, or nothing if there are no more events.
func (l *Ledger) Search(s Search, offer func(Entry) (enough bool)) (next event.Position, err error) {
	r := store.Range{Prefix: eventPrefix(s.Namespace), Reverse: true}
	if s.Before != "" {
		r.Past = r.Prefix + string(s.Before)
	}
	var oldest, last event.Position
	if s.Since.Unix() > 0 {
		oldest = event.JustBefore(s.Since.UnixNano())
	}
	wanted, budget, enough := []byte(s.Contains), searchBudget, false
	err = l.kv.Scan(r, func(key string, value []byte) error {
		if enough || budget <= 0 {
			next = last
			return store.Stop
		}
		if last = event.Position(key[len(r.Prefix):]); last < oldest {
			return store.Stop
		}
		if budget--; !bytes.Contains(value, wanted) {
			return nil
		}
		budget -= decodeCost
		var e event.Event
		if err := json.Unmarshal(value, &e); err != nil || e.Outcome == nil || l.standing(e) == isDiscarded {
			return err
		}
		if err := l.revise(e); err != nil {
			return err
		}
		if entry := l.entry(e); !entry.duplicate {
			enough = offer(entry)
		}
		return nil
	})
	return next, err
}
