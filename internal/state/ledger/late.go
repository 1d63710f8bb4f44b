package ledger

import (
	"slices"
	"time"

	"cadmas/core"
	"cadmas/internal/state/fold"
)

// HasCheckpointAfter reports whether the namespace's checkpoint reaches past a time.
func (l *Ledger) HasCheckpointAfter(namespace string, at time.Time) bool {
	return l.namespace(namespace).checkpointed() > max(at.UnixNano(), 0)
}

// TooLate reports whether the checkpoint may hold evidence about a cell that is
// later than an outcome at this time, which would then not be learned.
func (l *Ledger) TooLate(namespace string, c core.Cell, at int64) (late bool) {
	before := l.namespace(namespace).checkpointed()
	l.View(namespace, func(state *fold.State) {
		late = slices.ContainsFunc(state.Trends.History(c), func(run fold.Run) bool {
			return run.First < before && min(run.Last, before) > at+int64(orderTolerance)
		})
	})
	return late
}
