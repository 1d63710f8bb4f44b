// Package history keeps past decisions until they expire, and finds them again.
// Losing some of it loses nothing that was learned.
package history

import (
	"bytes"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

// searchBudget bounds the decisions that one search passes over.
const searchBudget = 200_000

// Decisions are stored as CBOR, under their JSON names. They are mostly numbers,
// and JSON took three times as long to write and four times as long to read.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC}.EncMode()
	decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// Entry is a decision with what its outcome will need.
type Entry struct {
	contract.Decision
	Text string `json:"text,omitempty"`
	// Digest identifies the body of a request that had a request_id.
	Digest string `json:"digest,omitempty"`
	// Revisions holds those of the agents that had one.
	Revisions map[string]string `json:"revisions,omitempty"`
	// TraceParent names the decision's span.
	TraceParent string `json:"traceparent,omitempty"`
}

// History is safe for concurrent use.
type History struct {
	kv        store.KV
	retention time.Duration
	now       func() time.Time
}

// New returns the history in kv.
func New(kv store.KV, retention time.Duration, now func() time.Time) *History {
	return &History{kv, retention, now}
}

const decisionsKey = "d/"

// Decision ids sort by time, so each of these prefixes + id lists them in order.
func decisionPrefix(namespace string) string { return decisionsKey + namespace + "\x00" }

func sessionPrefix(namespace, session string) string {
	return "s/" + namespace + "\x00" + session + "\x00"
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
	data, err := encoding.Marshal(e)
	if err != nil {
		return err
	}
	changes := []store.Change{h.change(decisionPrefix(e.Namespace)+e.ID, data)}
	if requestID != "" {
		changes = append(changes, h.change(requestKey(e.Namespace, requestID), []byte(e.ID)))
	}
	if e.Session != "" {
		changes = append(changes, h.change(sessionPrefix(e.Namespace, e.Session)+e.ID, []byte{}))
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

// Namespaces returns up to limit namespaces that have a decision, in order.
func (h *History) Namespaces(limit int) (names []string, err error) {
	r := store.Range{Prefix: decisionsKey}
	for found := true; found && err == nil && len(names) < limit; {
		found = false
		err = h.kv.Scan(r, func(key string, _ []byte) error {
			name, _, _ := strings.Cut(key[len(decisionsKey):], "\x00")
			names, found, r.Past = append(names, name), true, decisionPrefix(name)+"\xff"
			return store.Stop
		})
	}
	return names, err
}

func (h *History) decode(data []byte) (*Entry, error) {
	if data == nil {
		return nil, nil
	}
	var e Entry
	if err := decoding.Unmarshal(data, &e); err != nil || h.now().Sub(e.Time) > h.retention {
		return nil, err
	}
	return &e, nil
}

// Search offers the decisions that may match a query, the newest first, until
// offer says that it has enough. The cursor is empty if there are no more.
func (h *History) Search(q contract.DecisionQuery, offer func(*Entry) (enough bool, err error)) (cursor string, err error) {
	decisions := decisionPrefix(q.Namespace)
	r := store.Range{Prefix: decisions, Reverse: true}
	if q.Session != "" {
		r.Prefix = sessionPrefix(q.Namespace, q.Session)
	} else if q.Verdict != "" && q.Verdict != contract.VerdictSuccess {
		r.Prefix = verdictPrefix(q.Namespace, q.Verdict)
	}
	if q.Cursor != "" {
		r.Past = r.Prefix + q.Cursor
	}
	agent, skill := needle(q.Agent), needle(q.Skill)
	budget, enough, last := searchBudget, false, ""
	err = h.kv.Scan(r, func(key string, data []byte) (err error) {
		if enough || budget <= 0 {
			cursor = last
			return store.Stop
		}
		last = key[len(r.Prefix):]
		if budget--; r.Prefix != decisions {
			budget -= lookupCost
			if data, err = h.kv.Get(decisions + last); err != nil {
				return err
			}
		}
		if !bytes.Contains(data, agent) || !bytes.Contains(data, skill) {
			return nil
		}
		budget -= decodeCost
		e, err := h.decode(data)
		if e != nil {
			enough, err = offer(e)
		}
		return err
	})
	return cursor, err
}

// What other steps cost a search, against passing over one decision.
const (
	lookupCost = 5
	decodeCost = 20
)

// needle returns bytes that every stored decision with this name in it has,
// since looking for them is far cheaper than decoding.
func needle(name string) []byte {
	if name == "" {
		return nil
	}
	encoded, _ := encoding.Marshal(name) // a string always encodes
	return encoded
}
