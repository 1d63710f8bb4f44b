package ledger

import (
	"cmp"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// Rivals are reports of the same work that were stored without knowing of each
// other. Only the earliest counts. Whether two events are rivals, and which is
// earlier, follows from those two alone, so every sidecar strikes out the same
// ones whatever the order of their arrival.

func precedes(e, other event.Event) bool {
	return cmp.Or(cmp.Compare(e.Arrived(), other.Arrived()), cmp.Compare(e.Origin, other.Origin), cmp.Compare(e.Seq, other.Seq)) < 0
}

// clash takes two events that share an index key.
func clash(a, b event.Event) bool {
	x, y := a.Outcome, b.Outcome
	switch {
	case a.Origin == b.Origin && (a.Seq == b.Seq || x == nil || x.Held == y.Held && (x.Held == 0 || x.ID == y.ID)):
		return false // that sidecar weighed one against the other
	case x == nil:
		return a.Hindsight.Cell == b.Hindsight.Cell
	case x.ID == y.ID && len(x.Decisions)*len(y.Decisions) == 0:
		return true
	case !slices.ContainsFunc(x.Decisions, func(id string) bool { return slices.Contains(y.Decisions, id) }):
		return false // they are parts of one verdict on a run
	}
	if precedes(b, a) {
		x, y = y, x
	}
	// An outage leaves the decision open, and may be reported after another agent took over.
	if y.Status == contract.Unavailable {
		return x.Agent == y.Agent
	}
	return x.Status != contract.Unavailable
}

// rivals returns the stored and staged events that clash with one that is neither.
func (l *Ledger) rivals(b *batch, e event.Event) (rivals []event.Event) {
	seen := map[string]bool{}
	for _, key := range indexKeys(e) {
		list := b.get(l.kv, key)
		b.values[key] = list // which spares stage reading it again
		for at := range strings.FieldsSeq(string(list)) {
			if seen[at] {
				continue
			}
			seen[at] = true
			if other := b.eventAt(l.kv, eventPrefix(e.Namespace)+at); other != nil && clash(e, *other) {
				rivals = append(rivals, *other)
			}
		}
	}
	return rivals
}

// round returns the Round of a new outcome: the next, if all rivals were taken back.
func (l *Ledger) round(rivals []event.Event) (round int) {
	next := 1
	for _, other := range rivals {
		if round = max(round, other.Outcome.Round); !l.entry(other).Retracted {
			next = 0
		}
	}
	return round + min(next, len(rivals))
}

// contest strikes out the later of the event and each rival.
func (l *Ledger) contest(b *batch, e event.Event, rivals []event.Event) {
	for _, other := range rivals {
		switch {
		case e.Outcome != nil && e.Outcome.Round != other.Outcome.Round:
		case precedes(other, e):
			b.put(struckKey(e), e)
			b.struck = append(b.struck, e)
		case !l.entry(other).struck:
			l.strike(b, other)
		}
	}
}

// struckKey holds a copy of an event that is struck out, among the retractions.
func struckKey(e event.Event) string { return retractionPrefix(e.Namespace) + string(e.Position()) }

// strike takes an event that may have been folded out of the fold.
func (l *Ledger) strike(b *batch, e event.Event) {
	b.put(struckKey(e), e)
	b.struck = append(b.struck, e)
	l.stageRefold(b, event.Event{Namespace: e.Namespace, Time: e.Time})
}

// stageRefold has a namespace folded again from the time of an empty event.
func (l *Ledger) stageRefold(b *batch, from event.Event) {
	if ns := l.namespaces[from.Namespace]; ns != nil && ns.snapshot.covers(from) {
		b.set(imageKey(ns.name, snapshotKind), nil)
	}
	b.refolds = append(b.refolds, from)
}

// absorbContests brings memory up to a batch that is on disk.
func (l *Ledger) absorbContests(b *batch) {
	for _, e := range b.struck {
		ns := l.ensure(e.Namespace)
		ns.mu.Lock()
		ns.retractions.add(e)
		ns.mu.Unlock()
	}
	for _, from := range b.refolds {
		ns := l.ensure(from.Namespace)
		ns.notice(from)
		ns.stale = true
	}
}
