package history

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

// searchBudget bounds the decisions that one search passes over.
const searchBudget = 200_000

// Search offers the decisions that may match a query, the newest first, until
// offer says that it has enough. The cursor is empty if there are no more.
func (h *History) Search(q contract.DecisionQuery, offer func(*Entry) (enough bool, err error)) (cursor string, err error) {
	decisions := decisionPrefix(q.Namespace)
	r, oldest := rangeOf(q), firstID(q.Since.Value().Add(-idSlack))
	agent, skill := needle(q.Agent), needle(q.Skill)
	budget, enough, last := searchBudget, false, ""
	err = h.kv.Scan(r, func(key string, data []byte) (err error) {
		if enough || budget <= 0 {
			cursor = last
			return store.Stop
		}
		if last = key[len(r.Prefix):]; last < oldest {
			return store.Stop
		}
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

// Conversation returns up to limit of the latest decisions of a session or a trace, the oldest first.
func (h *History) Conversation(q contract.DecisionQuery, limit int) (entries []*Entry, err error) {
	_, err = h.Search(q, func(e *Entry) (bool, error) {
		entries = append(entries, e)
		return len(entries) == limit, nil
	})
	if id, isChain := strings.CutPrefix(q.Session, chainMark); isChain && err == nil {
		var root *Entry
		if root, err = h.Get(q.Namespace, id); root != nil {
			entries = append(entries, root)
		}
	}
	slices.Reverse(entries)
	return entries, err
}

// attemptBudget bounds the decisions between two attempts that NextAttempt can link.
const attemptBudget = 20_000

// NextAttempt returns the id of the decision that followed a failed attempt, or "".
func (h *History) NextAttempt(e *Entry) (id string, err error) {
	prefix, after, budget := decisionPrefix(e.Namespace), needle(e.ID), attemptBudget
	err = h.kv.Scan(store.Range{Prefix: prefix, Past: prefix + firstID(e.Time.Add(-idSlack))}, func(_ string, data []byte) error {
		if budget--; budget < 0 {
			return store.Stop
		}
		if !bytes.Contains(data, after) {
			return nil
		}
		next, err := h.decode(data)
		if next != nil && next.After == e.ID {
			id = next.ID
			return store.Stop
		}
		return err
	})
	return id, err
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

// rangeOf returns the narrowest index that lists every decision that may match,
// from the newest that can.
func rangeOf(q contract.DecisionQuery) store.Range {
	r := store.Range{Prefix: decisionPrefix(q.Namespace), Reverse: true}
	switch {
	case q.Session != "":
		r.Prefix = sessionPrefix(q.Namespace, q.Session)
	case q.TraceID != "":
		r.Prefix = tracePrefix(q.Namespace, q.TraceID)
	case q.Verdict != "" && q.Verdict != contract.VerdictSuccess:
		r.Prefix = verdictPrefix(q.Namespace, q.Verdict)
	case q.Cause != "" || q.BetterAgent != "":
		r.Prefix = verdictPrefix(q.Namespace, contract.VerdictMisdelegation)
	}
	if q.Cursor != "" {
		r.Past = r.Prefix + q.Cursor
	} else if q.Until != "" {
		r.Past = r.Prefix + firstID(q.Until.Value().Add(idSlack))
	}
	return r
}

// idSlack is how far the time in a decision's id can be from the decision's own.
const idSlack = time.Second

// firstID sorts before the ids that were made from t on, and after earlier ones.
func firstID(t time.Time) string {
	ms := min(max(t.UnixMilli(), 0), 1<<48-1)
	return fmt.Sprintf("%08x-%04x", ms>>16, ms&0xffff)
}
