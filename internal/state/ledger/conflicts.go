package ledger

import (
	"cmp"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// Two events conflict if they report the same work, which must count once. The
// verdict from the higher source wins, and otherwise the earlier arrival. Both
// follow from the two events alone, so every sidecar finds the same conflicts
// in whatever order the events reach it.

// conflictKind says why the loser lost, and so what would let it count after all.
// The zero value is a duplicate: a repeat that was stored without knowledge of the
// winner. It does not count even once the winner is retracted, or a retry would undo that.
type conflictKind string

const (
	// correction is a report from a sidecar that may have seen the winner
	// retracted. It counts if that retraction came first.
	correction conflictKind = "correction"
	// replaced is a verdict from a lower source. It counts once the winner is retracted.
	replaced conflictKind = "replaced"
)

// conflict is the stored record of two events that report the same work.
type conflict struct {
	reference // of the loser
	// Winner is zero in the records of the first release.
	Winner reference    `json:"winner,omitzero"`
	Kind   conflictKind `json:"kind,omitempty"`
}

// reference is as much of an event as decides whether it counts.
type reference struct {
	Time    int64  `json:"time"`
	Origin  string `json:"origin"`
	Seq     uint64 `json:"seq"`
	Arrived int64  `json:"arrived,omitempty"`
	ID      string `json:"id,omitempty"`
	Agent   string `json:"agent,omitempty"`
	// Source is empty for what is no verdict.
	Source contract.Source `json:"source,omitempty"`
}

func referenceTo(e event.Event) reference {
	r := reference{Time: e.Time, Origin: e.Origin, Seq: e.Seq, Arrived: e.Arrived()}
	if o := e.Outcome; o != nil {
		r.ID, r.Agent, r.Source = o.ID, o.Agent, o.VerdictSource()
	}
	return r
}

// revising returns the reference of a finding in hindsight as a retraction sees it: as its outcome.
func (r reference) revising(h *event.Hindsight) reference {
	r.Time, r.ID, r.Agent, r.Source = h.Time, h.ID, h.Agent, cmp.Or(h.Source, contract.FromProgram)
	return r
}

func (r reference) position() event.Position {
	return event.Event{Time: r.Time, Origin: r.Origin, Seq: r.Seq}.Position()
}

func (r reference) is(other reference) bool {
	return r.Time == other.Time && r.Origin == other.Origin && r.Seq == other.Seq
}

// conflictBetween takes two events that share an index key, in either order.
func conflictBetween(a, b event.Event) (c conflict, found bool) {
	if cmp.Or(cmp.Compare(a.Arrived(), b.Arrived()), cmp.Compare(a.Time, b.Time), cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Seq, b.Seq)) > 0 {
		a, b = b, a
	}
	first, second := a.Outcome, b.Outcome
	switch {
	case !reportSameWork(a, b):
		return c, false
	case a.Reading != nil && (a.Seq != b.Seq || a.Origin != b.Origin):
		// The reading that saw the most wins, and otherwise the later.
		if c.Kind = replaced; b.Reading.Seen >= a.Reading.Seen {
			a, b = b, a
		}
	case first == nil:
	case outranks(first, second):
		c.Kind = replaced
	case outranks(second, first):
		c.Kind, a, b = replaced, b, a
	case a.Origin == b.Origin || second.Round > first.Round:
		c.Kind = correction
	}
	c.Winner, c.reference = referenceTo(a), referenceTo(b)
	return c, true
}

func reportSameWork(earlier, later event.Event) bool {
	if earlier.Origin == later.Origin && earlier.Seq == later.Seq && earlier.Recorded == later.Recorded {
		return true // it is one event, which the outbox has moved
	}
	if earlier.Reading != nil {
		return true
	}
	if x, y := earlier.Hindsight, later.Hindsight; x != nil {
		return earlier.Origin != later.Origin && x.Cell == y.Cell && x.Verdict == y.Verdict && x.Cause == y.Cause
	}
	x, y := earlier.Outcome, later.Outcome
	switch {
	case len(x.Decisions) == 0 || len(y.Decisions) == 0:
		return x.ID == y.ID
	case !slices.ContainsFunc(x.Decisions, func(id string) bool { return slices.Contains(y.Decisions, id) }):
		return false // they are parts of one verdict on a run
	case x.Interim || y.Interim:
		return x.ID == y.ID
	case y.Status == contract.Unavailable:
		// An outage leaves the decision open, and may be reported after another agent took over.
		return x.Agent == y.Agent
	}
	return x.Status != contract.Unavailable
}

// outranks lets an outage replace the success that silence was taken for.
func outranks(x, y *event.Outcome) bool {
	return (isVerdict(x) || x.Status == contract.Unavailable && y.Source == contract.FromSilence) && isVerdict(y) && x.Source.Outranks(y.Source)
}

func isVerdict(o *event.Outcome) bool { return !o.Interim && o.Status != contract.Unavailable }

// related returns the stored and staged events that share an index key with one that is neither.
func (l *Ledger) related(b *batch, e event.Event) (related []event.Event) {
	keys, seen := indexKeys(e), map[string]bool{}
	switch {
	case e.Reading != nil, e.Outcome != nil && e.Outcome.Interim:
		keys = keys[:1] // only its own key can conflict, and a long job or session has many events
	case e.Session() != "":
		return nil // a reading passes over what is repeated
	}
	for _, key := range keys {
		list := b.get(key)
		b.values[key] = list // which spares stage reading it again
		for at := range strings.FieldsSeq(string(list)) {
			if other := b.eventAt(eventPrefix(e.Namespace) + at); other != nil && !seen[at] {
				related, seen[at] = append(related, *other), true
			}
		}
	}
	return related
}

// round returns the Round of a new outcome: one more than that of any report of
// the same work that is known to be retracted.
func (l *Ledger) round(e event.Event, related []event.Event) (round int) {
	for _, other := range related {
		if reportSameWork(other, e) && l.standing(other) == isRetracted {
			round = max(round, other.Outcome.Round+1)
		}
	}
	return round
}

// stageConflicts records the conflicts of a new event, and has whatever they
// may change folded again.
func (l *Ledger) stageConflicts(b *batch, e event.Event, related []event.Event) {
	for _, other := range related {
		c, found := conflictBetween(e, other)
		if !found {
			continue
		}
		l.stageConflict(b, e.Namespace, c)
		if !c.is(referenceTo(other)) {
			continue
		}
		from := other.Time
		if ns := l.namespace(e.Namespace); ns != nil && c.Kind != replaced && ns.exclusions.hasWon(c.reference) {
			from = 0 // a duplicate defeats nothing, so those that it had defeated may count again
		}
		l.stageRefold(b, e.Namespace, from)
	}
}

func (l *Ledger) stageConflict(b *batch, namespace string, c conflict) {
	x := exclusion{conflict: c}
	b.put(x.key(namespace), c)
	b.conflicts[namespace] = append(b.conflicts[namespace], x)
}
