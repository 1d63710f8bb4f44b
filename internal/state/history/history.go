// Package history keeps past decisions until they expire, and finds them again.
// Losing some of it loses nothing that was learned.
package history

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

// History is safe for concurrent use.
type History struct {
	kv        store.KV
	retention time.Duration
	now       func() time.Time
	unkept    *unkept
}

// New returns the history in kv.
func New(kv store.KV, retention time.Duration, now func() time.Time) *History {
	return &History{kv, retention, now, newUnkept()}
}

const (
	decisionsKey = "d/"
	plansKey     = "team/"
)

// Decision ids sort by time, so each of these prefixes + id lists them in order.
func decisionPrefix(namespace string) string { return decisionsKey + namespace + "\x00" }

func sessionPrefix(namespace, session string) string {
	return "s/" + namespace + "\x00" + session + "\x00"
}

func tracePrefix(namespace, traceID string) string {
	return "x/" + namespace + "\x00" + traceID + "\x00"
}

func verdictPrefix(namespace string, v contract.Verdict) string {
	return "v/" + namespace + "\x00" + string(v) + "\x00"
}

func requestKey(namespace, requestID string) string { return "q/" + namespace + "\x00" + requestID }

// change outlives the retention a little, as the store counts whole seconds.
func (h *History) change(key string, value []byte) store.Change {
	return store.Change{Key: key, Value: value, TTL: h.retention + time.Second}
}

// Add stores a decision. requestID may be empty.
func (h *History) Add(e *Entry, requestID string) error {
	data, err := pack(e)
	if err != nil {
		return err
	}
	changes := []store.Change{h.change(decisionPrefix(e.Namespace)+e.ID, data)}
	if requestID != "" {
		changes = append(changes, h.change(requestKey(e.Namespace, requestID), []byte(e.ID)))
	}
	if e.Session != "" || e.Root != "" {
		changes = append(changes, h.change(sessionPrefix(e.Namespace, e.Conversation())+e.ID, []byte{}))
	}
	if e.TraceID != "" {
		changes = append(changes, h.change(tracePrefix(e.Namespace, e.TraceID)+e.ID, []byte{}))
	}
	return h.kv.Write(changes)
}

// Mark lets a search for the verdict find the decision quickly. Successes need
// no mark, being common.
func (h *History) Mark(namespace, id string, v contract.Verdict) error {
	if v == contract.VerdictSuccess {
		return nil
	}
	return h.kv.Write([]store.Change{h.change(verdictPrefix(namespace, v)+id, []byte{})})
}

// Get returns nil if the decision is unknown or has expired.
func (h *History) Get(namespace, id string) (*Entry, error) {
	data, err := h.kv.Get(decisionPrefix(namespace) + id)
	if err != nil {
		return nil, err
	}
	return h.decode(data)
}

// ByRequest returns the decision for a request_id, or nil.
func (h *History) ByRequest(namespace, requestID string) (*Entry, error) {
	id, err := h.kv.Get(requestKey(namespace, requestID))
	if id == nil || err != nil {
		return nil, err
	}
	return h.Get(namespace, string(id))
}

// Namespaces returns up to limit namespaces that have a decision or a plan, in order.
func (h *History) Namespaces(limit int) ([]string, error) {
	decided, err := h.namespacesUnder(decisionsKey, limit)
	if err != nil {
		return nil, err
	}
	planned, err := h.namespacesUnder(plansKey, limit)
	names := slices.Compact(slices.Sorted(slices.Values(append(decided, planned...))))
	return names[:min(len(names), limit)], err
}

func (h *History) namespacesUnder(prefix string, limit int) (names []string, err error) {
	r := store.Range{Prefix: prefix}
	for found := true; found && err == nil && len(names) < limit; {
		found = false
		err = h.kv.Scan(r, func(key string, _ []byte) error {
			name, _, _ := strings.Cut(key[len(prefix):], "\x00")
			names, found, r.Past = append(names, name), true, prefix+name+"\x00\xff"
			return store.Stop
		})
	}
	return names, err
}

func (h *History) decode(data []byte) (*Entry, error) {
	if data == nil {
		return nil, nil
	}
	e, err := unpack(data)
	if err != nil || h.hasExpired(e.Time) {
		return nil, err
	}
	return e, nil
}

func (h *History) hasExpired(made time.Time) bool { return h.now().Sub(made) > h.retention }

func (h *History) put(key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return h.kv.Write([]store.Change{h.change(key, data)})
}

func get[T any](h *History, key string) (*T, error) {
	data, err := h.kv.Get(key)
	if data == nil || err != nil {
		return nil, err
	}
	var value *T
	err = json.Unmarshal(data, &value)
	return value, err
}
