package job

import (
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

// Add stores a decision, unless it is a late copy of one that was erased.
func (x Index) Add(d *history.Entry, requestID string) error {
	if x.Erased(d) {
		return nil
	}
	err := x.History.Add(d, requestID)
	if x.Erased(d) { // the erasure came in between
		return x.History.DeleteDecision(d.Namespace, d.Session, d.ID)
	}
	return err
}

// Erased reports whether a decision was erased with its session or namespace.
func (x Index) Erased(d *history.Entry) bool {
	at := d.Time
	if d.Arrival().Before(at) {
		at = d.Arrival()
	}
	return x.Ledger.Erased(d.Namespace, d.Session, d.ID, at) || x.Ledger.Deleted(d.Namespace, d.Arrival())
}

// Note stops waiting for the decisions that an outcome ends, and lets a search
// for its verdict find them.
func (x Index) Note(namespace string, o *event.Outcome) {
	for _, id := range o.Decisions {
		if !o.Interim || o.Status == contract.Passed {
			x.Open.Close(id)
		}
		if !o.HasFinding() {
			continue
		}
		if err := x.History.Mark(namespace, id, o.Verdict); err != nil {
			x.Log.Warn("could not index a verdict", "decision", id, "error", err)
		}
	}
}
