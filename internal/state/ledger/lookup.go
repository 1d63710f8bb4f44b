package ledger

import (
	"slices"
	"strings"
	"time"

	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// Entry is a stored outcome event.
type Entry struct {
	event.Event
	// Retracted says that it was taken back, or that it only repeats another outcome.
	Retracted bool
	// Replaced says that a verdict from a higher source counts in its place.
	Replaced  bool
	duplicate bool
}

// ByID returns the events of one reported outcome.
func (l *Ledger) ByID(namespace, id string) ([]Entry, error) {
	return l.indexed(namespace, outcomeKey(namespace, id), map[string]event.Event{})
}

// ByDecision returns a decision's outcomes, in the order of their arrival.
func (l *Ledger) ByDecision(namespace, id string) ([]Entry, error) {
	return l.indexed(namespace, decisionKey(namespace, id), map[string]event.Event{})
}

// ByDecisions returns each decision's outcomes. One that is about many is read
// once, and they share it.
func (l *Ledger) ByDecisions(namespace string, ids []string) (all [][]Entry, err error) {
	all, read := make([][]Entry, len(ids)), map[string]event.Event{}
	for i := 0; i < len(ids) && err == nil; i++ {
		all[i], err = l.indexed(namespace, decisionKey(namespace, ids[i]), read)
	}
	return all, err
}

// indexed returns the outcomes that a key lists. read holds those that need not be read again, by position.
func (l *Ledger) indexed(namespace, key string, read map[string]event.Event) ([]Entry, error) {
	list, err := l.kv.Get(key)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	for at := range strings.FieldsSeq(string(list)) {
		e, found := read[at]
		if !found {
			if found, err = l.get(eventPrefix(namespace)+at, &e); err == nil && found {
				read[at], err = e, l.revise(e)
			}
		}
		if err != nil {
			return nil, err
		}
		if found && l.standing(e) != isDiscarded {
			entries = append(entries, l.entry(e))
		}
	}
	if slices.ContainsFunc(entries, func(e Entry) bool { return !e.duplicate }) {
		entries = slices.DeleteFunc(entries, func(e Entry) bool { return e.duplicate })
	}
	return entries, nil
}

// Outcomes visits in order the outcomes from since up to and including until,
// in Unix nanoseconds. It ends at visit's first error, as a scan of the store does.
func (l *Ledger) Outcomes(namespace string, since, until int64, visit func(Entry) error) error {
	return l.scan(namespace, event.JustBefore(since), until+1, func(e event.Event) error {
		if e.Outcome == nil || l.standing(e) == isDiscarded {
			return nil
		}
		return visit(l.entry(e))
	})
}

func (l *Ledger) entry(e event.Event) Entry {
	s := l.standing(e)
	return Entry{Event: e, Retracted: s == isRetracted || s == isDuplicate, Replaced: s == isReplaced, duplicate: s == isDuplicate}
}

func (l *Ledger) standing(e event.Event) standing {
	ns := l.namespace(e.Namespace)
	if ns == nil {
		return counts
	}
	ns.mu.RLock()
	defer ns.mu.RUnlock()
	return ns.exclusions.standing(e)
}

// HasExpired reports whether the namespace has outcomes beyond the horizon,
// whose ids may no longer be known.
func (l *Ledger) HasExpired(namespace string) (expired bool) {
	l.View(namespace, func(s *fold.State) {
		expired = s.FirstOutcome != 0 && time.Unix(0, s.FirstOutcome).Before(l.horizon())
	})
	return expired
}
