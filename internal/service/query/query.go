// Package query answers what the dashboard and the command line ask about the
// past. It changes nothing, and holds no lock for long.
package query

import (
	"iter"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// Believe returns what the deciding policy makes of an observer's evidence in one cell.
type Believe func(state *fold.State, observer string, c core.Cell) core.Belief

// Reader is safe for concurrent use.
type Reader struct {
	jobs    job.Index
	ledger  *ledger.Ledger
	history *history.History
	belief  Believe
	// controls completes what was set for a namespace with the defaults.
	controls func(*fold.State) contract.Namespace
}

// New returns a reader of the log and the history in jobs.
func New(jobs job.Index, belief Believe, controls func(*fold.State) contract.Namespace) *Reader {
	return &Reader{jobs, jobs.Ledger, jobs.History, belief, controls}
}

// batchSize is how many items a long read takes under one lock. A write that
// waits for a reader holds up every handoff behind it.
const batchSize = 2000

// each visits what a sequence over one of a state's maps yields, and lets writes
// through between batches. As with any map, it may miss what they add.
func each[T any](l *ledger.Ledger, namespace string, over func(*fold.State) iter.Seq[T], visit func(T)) {
	var next func() (T, bool)
	var stop func()
	l.View(namespace, func(state *fold.State) { next, stop = iter.Pull(over(state)) })
	defer stop()
	batch := make([]T, 0, batchSize)
	for more := true; more; batch = batch[:0] {
		l.View(namespace, func(*fold.State) {
			for more && len(batch) < batchSize {
				var item T
				if item, more = next(); more {
					batch = append(batch, item)
				}
			}
		})
		for _, item := range batch {
			visit(item)
		}
	}
}
