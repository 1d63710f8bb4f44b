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
	// Recent compares the latest costs with those of the framework's choices.
	Recent costComparison `json:"recent,omitzero"`
}

// costComparison holds sums in which each older task counts for a little less.
type costComparison struct {
	Tasks    float64 `json:"tasks"`
	Spent    float64 `json:"spent"`
	Proposed float64 `json:"proposed"`
}

const (
	// costMemory is about how many tasks are compared, and fewestCosts how many must be.
	costMemory  = 200
	fewestCosts = 20
)

// CostRatio returns what routing has lately cost over what the framework's own
// choices would have, or zero if that is not known. It covers only the tasks
// that had neither a budget nor a success value.
func (r *Rollout) CostRatio() float64 {
	if r.Recent.Tasks < fewestCosts || r.Recent.Proposed == 0 {
		return 0
	}
	return r.Recent.Spent / r.Recent.Proposed
}

// Control changes the controls that c sets.
func (s *State) Control(c event.Controls) {
	if c.Mode == contract.Live && s.Rollout.Guarded {
		s.Rollout.Experiment, s.Rollout.Guarded = nil, false // or the same evidence would trip the guard again at once
	}
	s.Rollout.Guarded = s.Rollout.Guarded || c.GuardReason != ""
	if c.Budget != nil && *c.Budget != s.Rollout.Pacer.PerTask {
		s.Rollout.Pacer, s.Rollout.Recent = core.Pacer{PerTask: *c.Budget}, costComparison{}
	}
	s.Brake = s.Brake.With(c)
}

func (r *Rollout) observe(at int64, a event.Assignment, report core.JobReport) {
	if r.Experiment == nil {
		r.Experiment = &core.Experiment{}
	}
	report.Session, report.Group, report.Share, report.Time, report.Began = a.Session, a.Group, a.Share, time.Unix(0, at), true
	r.Experiment.Add(report)
}

func (r *Rollout) account(at int64, o *event.Outcome) {
	a := o.Accounting
	cost, latency := o.TotalCost(), o.LatencyMS
	if !o.Interim && o.Status != contract.Unavailable { // a verdict has the job's totals
		cost, latency = beyond(cost, a.CountedCost), beyond(latency, a.CountedMS)
	}
	sameTask := len(o.Failed) > 0 || a.CountedCost != nil
	if a.Assignment != nil {
		r.SuccessValue = cmp.Or(a.SuccessValue, r.SuccessValue)
		report := core.JobReport{
			Score: o.Score, Human: o.Source == contract.FromHuman, Replaces: a.Replaces,
			Cost: cost, LatencyMS: latency, Retry: sameTask || a.Continues || a.CountedMS != nil,
		}
		if o.Label != nil {
			report.WrongTurn = new(o.Label.Taken != o.Agent)
		}
		r.observe(at, *a.Assignment, report)
	}
	if cost == nil {
		return
	}
	if a.Paced != nil {
		r.Pacer.Spend(core.Expense{Cost: *cost, Retry: sameTask, SuccessValue: *a.Paced})
	}
	if a.SuccessValue > 0 {
		r.Recent = costComparison{}
	} else if c := &r.Recent; a.ProposedCost != nil {
		if c.Spent += *cost; !sameTask {
			const keep = 1 - 1.0/costMemory
			*c = costComparison{keep * (c.Tasks + 1), keep * c.Spent, keep * (c.Proposed + *a.ProposedCost)}
		}
	}
}

// beyond returns the part of a total that has not been counted.
func beyond(total, counted *float64) *float64 {
	if total == nil || counted == nil {
		return total
	}
	return new(max(*total-*counted, 0))
}
