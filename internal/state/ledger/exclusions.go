package ledger

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// standing says whether a stored event counts and, if it does not, why.
type standing int

const (
	counts      standing = iota
	isDiscarded          // by an import, a deletion or an erasure
	isDuplicate
	isRetracted
	isReplaced
)

// exclusion is a stored reason to keep events out of the fold. It is a conflict
// or a copy of a retraction, a deletion or an erasure.
type exclusion struct {
	conflict
	Recorded   int64             `json:"recorded"`
	Retraction *event.Retraction `json:"retraction"`
	Deletion   *event.Deletion   `json:"deletion"`
	Erasure    *event.Erasure    `json:"erasure"`
}

func isExclusion(e event.Event) bool {
	return e.Retraction != nil || e.Deletion != nil || e.Erasure != nil
}

func exclusionOf(e event.Event) exclusion {
	return exclusion{conflict{reference: referenceTo(e)}, e.Recorded, e.Retraction, e.Deletion, e.Erasure}
}

func (x exclusion) key(namespace string) string {
	key := exclusionPrefix(namespace) + string(x.position())
	if x.Winner.Time != 0 {
		key += "/" + string(x.Winner.position())
	}
	return key
}

// exclusions is an index of a namespace's exclusions. The standing that it gives
// an event does not depend on the order in which they were added.
type exclusions struct {
	// all is only ever appended to, so a copy of the slice stays valid without a lock.
	all []exclusion
	// since is the time of the last import or deletion. What had arrived by then is discarded.
	since int64
	// These hold places in all: retractions by what they name, and conflicts by
	// the time of the loser and of the winner.
	byID, byAgent     map[string][]int
	byLoser, byWinner map[int64][]int

	deleted         erasedSpan
	erased          map[string]erasedSpan // by session
	erasedDecisions map[string]bool
}

func newExclusions(since int64, all ...exclusion) *exclusions {
	x := &exclusions{since: since, byID: map[string][]int{}, byAgent: map[string][]int{}, byLoser: map[int64][]int{}, byWinner: map[int64][]int{}}
	x.erased, x.erasedDecisions = map[string]erasedSpan{}, map[string]bool{}
	x.add(all...)
	return x
}

func (l *Ledger) readExclusions(namespace string, since int64) (*exclusions, error) {
	all := newExclusions(since)
	return all, l.kv.Scan(store.Range{Prefix: exclusionPrefix(namespace)}, func(key string, value []byte) error {
		var x exclusion
		if err := json.Unmarshal(value, &x); err != nil {
			return fmt.Errorf("read %q: %w", key, err)
		}
		all.add(x)
		return nil
	})
}

func (x *exclusions) add(more ...exclusion) {
	for _, one := range more {
		at := len(x.all)
		x.all = append(x.all, one)
		if one.Deletion != nil {
			x.since, x.deleted = max(x.since, one.Recorded), x.deleted.with(one.Recorded, one.Deletion.Until)
			continue
		}
		if e := one.Erasure; e != nil {
			x.erased[e.Session] = x.erased[e.Session].with(one.Recorded, e.Until)
			for _, id := range e.Decisions {
				x.erasedDecisions[id] = true
			}
			continue
		}
		if one.Retraction == nil {
			x.byLoser[one.Time] = append(x.byLoser[one.Time], at)
			x.byWinner[one.Winner.Time] = append(x.byWinner[one.Winner.Time], at)
			continue
		}
		for _, id := range one.Retraction.IDs {
			x.byID[id] = append(x.byID[id], at)
		}
		if agent := one.Retraction.Agent; agent != "" {
			x.byAgent[agent] = append(x.byAgent[agent], at)
		}
	}
}

func (x *exclusions) standing(e event.Event) standing {
	if x.discards(e.Arrived()) || x.erases(e) {
		return isDiscarded
	}
	if len(x.all) == 0 {
		return counts
	}
	r := referenceTo(e)
	if x.isDuplicate(r) {
		return isDuplicate
	}
	isLoser := r.is
	if h := e.Hindsight; h != nil { // it stands or falls with its outcome
		r = r.revising(h)
		isLoser = func(loser reference) bool { return loser.ID == h.ID && loser.Agent == h.Agent }
	}
	if x.retractedAt(r) != never {
		return isRetracted
	}
	for _, at := range x.byLoser[r.Time] {
		if c := x.all[at].conflict; c.Kind == replaced && isLoser(c.reference) && x.holds(c) {
			return isReplaced
		}
	}
	return counts
}

func (x *exclusions) discards(arrived int64) bool { return x.since != 0 && arrived <= x.since }

func (x *exclusions) isDuplicate(r reference) bool {
	return slices.ContainsFunc(x.byLoser[r.Time], func(at int) bool {
		c := x.all[at].conflict
		return c.Kind != replaced && c.is(r) && x.holds(c)
	})
}

// holds reports whether a conflict keeps its loser out. The recursion ends
// because a duplicate always arrived after its winner.
func (x *exclusions) holds(c conflict) bool {
	retracted := x.retractedAt(c.Winner)
	if c.Kind == replaced && retracted != never || c.Kind == correction && retracted < c.Arrived {
		return false
	}
	return c.Winner.Time == 0 || !x.discards(c.Winner.Arrived) && !x.isDuplicate(c.Winner)
}

const never = math.MaxInt64

// retractedAt returns when an outcome was first taken back, or never.
func (x *exclusions) retractedAt(r reference) int64 {
	first := int64(never)
	for _, at := range x.byID[r.ID] {
		if by := &x.all[at]; r.Arrived < by.Recorded {
			first = min(first, by.Recorded)
		}
	}
	for _, at := range x.byAgent[r.Agent] {
		if by := &x.all[at]; r.Arrived < by.Recorded && by.Retraction.Covers(r.Time, r.Source) {
			first = min(first, by.Recorded)
		}
	}
	return first
}

func (x *exclusions) hasWon(r reference) bool {
	return slices.ContainsFunc(x.byWinner[r.Time], func(at int) bool { return x.all[at].Winner.is(r) })
}

// coversWinner reports whether a retraction takes back the winner of a conflict.
func (x *exclusions) coversWinner(retraction event.Event) bool {
	only := newExclusions(0, exclusionOf(retraction))
	return slices.ContainsFunc(x.all, func(c exclusion) bool { return only.retractedAt(c.Winner) != never })
}

// split returns the exclusions that still matter once the events before a time
// are in the checkpoint, and those that do not, in an order that is safe to delete in.
func (x *exclusions) split(before int64) (kept, expired []exclusion) {
	var void []exclusion
	for _, one := range x.all {
		switch {
		case one.Winner.Time != 0 && one.Winner.Time < before && !x.holds(one.conflict):
			void = append(void, one) // it would hold again without the record of why it does not
		case one.Time < before:
			expired = append(expired, one)
		default:
			kept = append(kept, one)
		}
	}
	return kept, append(void, expired...)
}
