package route

import (
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/history"
)

// answered returns the decision that a handoff already has, or nil: that of the
// same id or request_id, or that of the job which it resumes. If the history
// cannot be read, the handoff is decided afresh.
func (r *Router) answered(h contract.Handoff) (*contract.Decision, error) {
	var earlier *history.Entry
	var err error
	switch {
	case h.ID != "":
		earlier, err = r.Jobs.History.Get(h.Namespace, h.ID)
		if earlier != nil && (earlier.Reason != contract.Observed || earlier.Proposed != h.Proposed || earlier.Session != h.Session) {
			return nil, contract.RequestConflict.Errorf("id %q belongs to another handoff; use a new id", h.ID)
		}
	case h.RequestID != "":
		earlier, err = r.Jobs.History.ByRequest(h.Namespace, h.RequestID)
		if earlier != nil && earlier.Digest != contract.Digest(h) {
			return nil, contract.RequestConflict.Errorf("request_id %q was used for another handoff; resend that body, or use a new request_id", h.RequestID)
		}
	}
	if earlier != nil {
		return &earlier.Decision, nil
	}
	var resumed *contract.Decision
	if h.Resume && err == nil {
		resumed, err = r.resume(h)
	}
	if err != nil {
		r.Log.Warn("could not look for an earlier decision, so deciding afresh", "error", err)
	}
	return resumed, nil
}

// resume returns the decision of the session's latest job among the handoff's
// agents, if that job is still under way and its worker can go on.
func (r *Router) resume(h contract.Handoff) (*contract.Decision, error) {
	j, err := r.Jobs.Latest(contract.DecisionQuery{Namespace: h.Namespace, Session: h.Session}, func(j job.Job) bool {
		worker := j.Worker()
		return worker != "" && (worker == h.Proposed || slices.Contains(h.Candidates, worker))
	})
	if j.Entry == nil || err != nil {
		return nil, err
	}
	worker := j.Worker()
	able := !j.WasDown(worker) && !slices.Contains(h.Exclude, worker)
	r.Jobs.Ledger.View(h.Namespace, func(state *fold.State) {
		agent, _ := state.Agent(worker)
		able = able && (h.Observed || !agent.Disabled && state.OutageEnd(worker, r.Jobs.Ledger.Now()).IsZero())
	})
	if !able || r.Jobs.State(j) != contract.JobOpen {
		return nil, nil
	}
	d := j.Decision
	d.Agent, d.Resumed, d.ResumedText = &worker, true, j.Text
	return &d, nil
}
