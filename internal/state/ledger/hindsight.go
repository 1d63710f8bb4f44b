package ledger

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// lookBack bounds the events that SinceChanges passes over.
const lookBack = 200_000

// SinceChanges returns, the oldest first, the learned outcomes that came after
// some changes of one agent. If beliefs are local, they are the pooled ones.
func (l *Ledger) SinceChanges(namespace string, changes []core.Change) ([]Entry, error) {
	wanted := map[core.Cell]int{}
	for _, c := range changes {
		wanted[c.Cell] = c.Outcomes
	}
	agent, err := json.Marshal(changes[0].Agent)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	budget := lookBack
	err = l.kv.Scan(store.Range{Prefix: eventPrefix(namespace), Reverse: true}, func(_ string, value []byte) error {
		if budget--; budget < 0 || len(wanted) == 0 {
			return store.Stop
		}
		if !bytes.Contains(value, agent) {
			return nil
		}
		var e event.Event
		if err := json.Unmarshal(value, &e); err != nil || e.Outcome == nil || wanted[e.Outcome.Cell] == 0 {
			return err
		}
		if e.Outcome.Learned && l.standing(e) == counts {
			entries = append(entries, Entry{Event: e})
			wanted[e.Outcome.Cell]--
			maps.DeleteFunc(wanted, func(_ core.Cell, left int) bool { return left == 0 })
		}
		return l.revise(e)
	})
	slices.Reverse(entries)
	return entries, err
}

// revise gives an outcome that was read from the store its latest finding in hindsight.
func (l *Ledger) revise(e event.Event) error {
	o := e.Outcome
	if o == nil || o.Interim || o.Verdict == contract.VerdictSuccess {
		return nil
	}
	list, err := l.kv.Get(hindsightKey(e.Namespace, o.ID))
	if err != nil {
		return err
	}
	for _, at := range slices.Sorted(strings.FieldsSeq(string(list))) {
		var later event.Event
		found, err := l.get(eventPrefix(e.Namespace)+at, &later)
		if err != nil {
			return err
		}
		if found && later.Hindsight.Cell == o.Cell && later.Recorded > e.Arrived() {
			o.Finding = later.Hindsight.Finding
		}
	}
	return nil
}
