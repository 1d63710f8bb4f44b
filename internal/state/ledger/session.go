package ledger

import (
	"bytes"
	"encoding/json"
	"strings"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// SessionCursor says which of a session's events have been read. The zero value is none.
type SessionCursor struct {
	positions string
	since     int64
}

// BySession returns a session's events past a cursor, in the order of their
// arrival, and moves the cursor. If some that it had passed are gone, it returns
// all that are left, and anew is true.
func (l *Ledger) BySession(namespace, session string, cursor *SessionCursor) (events []event.Event, anew bool, err error) {
	list, err := l.kv.Get(sessionKey(namespace, session))
	if err != nil {
		return nil, false, err
	}
	now := SessionCursor{positions: string(list)}
	if ns := l.namespace(namespace); ns != nil {
		ns.mu.RLock()
		now.since = ns.exclusions.since
		ns.mu.RUnlock()
	}
	unread, goesOn := strings.CutPrefix(now.positions, cursor.positions)
	if anew = !goesOn || now.since != cursor.since && cursor.positions != ""; anew {
		unread = now.positions
	}
	for at := range strings.FieldsSeq(unread) {
		var e event.Event
		if found, err := l.get(eventPrefix(namespace)+at, &e); err != nil {
			return nil, false, err
		} else if found && l.standing(e) != isDiscarded {
			events = append(events, e)
		}
	}
	*cursor = now
	return events, anew, nil
}

// LatestSessions returns the sessions that have a part in a namespace's last n events.
func (l *Ledger) LatestSessions(namespace string, n int) (sessions []string, err error) {
	err = l.kv.Scan(store.Range{Prefix: eventPrefix(namespace), Reverse: true}, func(_ string, value []byte) error {
		if n--; n < 0 {
			return store.Stop
		}
		var e event.Event
		if bytes.Contains(value, []byte(`"session":`)) && json.Unmarshal(value, &e) == nil && e.Session() != "" {
			sessions = append(sessions, e.Session())
		}
		return nil
	})
	return sessions, err
}
