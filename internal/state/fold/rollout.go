package fold

import (
	"cmp"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// Rollout is what routing has achieved and spent.
type Rollout struct {
	// Experiment is nil until a control group has had a session.
	Experiment *core.Experiment `json:"experiment,omitempty"`
	// Guarded says that it has tripped the guard.
	Guarded bool `json:"guarded,omitempty"`
	// SuccessValue is the latest that was stated for a decision in it.
	SuccessValue float64    `json:"success_value,omitempty"`
	Pacer        core.Pacer `json:"pacer,omitzero"`
}

// Control changes the controls that c sets, at a time in Unix nanoseconds.
func (s *State) Control(at int64, c event.Controls) {
	if r := &s.Rollout; c.Mode == contract.Live && r.Guarded {
		// The same evidence would trip the guard again at once. The log's clock runs a
		// little ahead of that of decisions.
		r.experiment().Restart(time.Unix(0, at).Truncate(time.Millisecond))
		r.Guarded = false
	}
	s.Rollout.Guarded = s.Rollout.Guarded || c.GuardReason != ""
	if c.Budget != nil && *c.Budget != s.Rollout.Pacer.PerTask {
		s.Rollout.Pacer = core.Pacer{PerTask: *c.Budget}
	}
	s.Brake = s.Brake.With(c)
}

func (r *Rollout) experiment() *core.Experiment {
	if r.Experiment == nil {
		r.Experiment = &core.Experiment{}
	}
	return r.Experiment
}

func (r *Rollout) observe(at int64, a event.Assignment, report core.JobReport) {
	report.Session, report.Group, report.Share, report.Time = a.Session, a.Group, a.Share, time.Unix(0, cmp.Or(a.Decided, at))
	r.experiment().Add(report)
}

func (r *Rollout) account(at int64, o *event.Outcome) {
	a, spent := o.Accounting, o.Spent()
	if a.Assignment != nil {
		r.SuccessValue = cmp.Or(a.SuccessValue, r.SuccessValue)
		report := core.JobReport{Score: o.Score, Human: o.Source == contract.FromHuman, Replaces: a.Replaces, Usage: spent.Usage, Requests: spent.Requests}
		if o.Label != nil {
			report.WrongTurn = new(o.Label.Taken != o.Agent)
		}
		r.observe(at, *a.Assignment, report)
	}
	if a.Paced != nil && spent.Cost != nil {
		parts := max(spent.Tasks, 1)
		for range parts {
			r.Pacer.Spend(core.Expense{Cost: *spent.Cost / float64(parts), Retry: spent.Tasks == 0, SuccessValue: *a.Paced})
		}
	}
}

// correct puts a verdict's score in the place of the one that it supersedes.
func (r *Rollout) correct(at int64, o *event.Outcome) {
	if o.Accounting != nil && o.Accounting.Assignment != nil {
		r.observe(at, *o.Accounting.Assignment, core.JobReport{Score: o.Score, Human: o.Source == contract.FromHuman, Replaces: o.Supersedes})
	}
}
