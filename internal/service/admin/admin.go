// Package admin does what an operator asks of a namespace: it keeps the agents and
// the controls, and resets, exports and imports what was learned.
package admin

import (
	"cadmas/core/mask"
	"cadmas/internal/service/job"
	"cadmas/internal/service/lock"
	"cadmas/internal/service/rollout"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// Admin is safe for concurrent use.
type Admin struct {
	ledger  *ledger.Ledger
	history *history.History
	inFleet bool
	rollout *rollout.Rollout
	masker  mask.Masker
	locks   lock.Table
}

// New returns an admin of the log and the history in jobs.
func New(jobs job.Index, rollout *rollout.Rollout, masker mask.Masker) *Admin {
	return &Admin{ledger: jobs.Ledger, history: jobs.History, inFleet: jobs.Fleet, rollout: rollout, masker: masker}
}
