package conversation

import "slices"

// jobs joins the hops that are one agent's work on one request.
func (r *reader) jobs() []Job {
	var jobs []Job
	r.enclose()
	for _, h := range r.hops {
		if earlier := r.continued(h); earlier != nil {
			h.job = earlier.job
		} else if h.step < 0 || (h.kind == User && len(h.steps) == 0 && len(h.children) == 0) {
			h.job = -1 // the agent only handed the message on
			continue
		} else {
			h.job = len(jobs)
			jobs = append(jobs, h.newJob())
		}
		h.addTo(&jobs[h.job])
	}
	return jobs
}

// enclose drops the findings on the way of a request that had already taken a wrong turn.
func (r *reader) enclose() {
	for _, h := range r.hops {
		if h.wrong == nil || !h.wrong.Sure || h.kind != Handoff || h.back {
			continue
		}
		for _, o := range h.thisRound() {
			if o.served || (o.head != h && o.head.from == h.from) {
				break
			}
			for _, g := range o.hops {
				if g != h && g.wrong != nil && g.wrong.Why != Reviewed {
					h.wrong.Wasted, g.wrong = union(h.wrong.Wasted, g.wrong.Wasted), nil
				}
			}
		}
	}
}

// continued returns the hop whose job h goes on with, or nil.
func (r *reader) continued(h *hop) *hop {
	if _, reviewed := r.review(h); reviewed || h.wrong != nil || h.back {
		return nil
	}
	earlier := h.before
	if h.index > 0 && (h.kind == User || (h.kind == Call && !h.first)) {
		earlier = (*h.line)[h.index-1]
	}
	switch {
	case earlier == nil || earlier.to != h.to || earlier.job < 0:
		return nil
	case h.first && h.sender.chosen() && h.sender.job != earlier.sender.job: // the sender has a new request
		return nil
	case h.kind != User && (earlier.wrong != nil || earlier.ended == 0 || earlier.ended > h.step):
		return nil
	}
	return earlier
}

func (h *hop) newJob() Job {
	job := Job{Step: h.step, Message: h.message, Previous: -1, From: h.from, Agent: h.to, Specialists: h.specialists, WrongTurn: h.wrong}
	if h.sender != nil {
		job.Previous = h.sender.job
	}
	if h.kind == User && h.step == h.message {
		job.Steps = []int{h.step}
	}
	return job
}

func (h *hop) addTo(job *Job) {
	if h.kind != User {
		job.Steps = append(job.Steps, h.step)
	}
	job.Steps = append(job.Steps, h.steps...)
	job.Worked = (job.Worked || h.worked()) && (job.WrongTurn == nil || !job.WrongTurn.Sure)
	switch {
	case h.failed:
		job.State = Failed
	case !job.Worked && (h.passed || (job.WrongTurn != nil && job.WrongTurn.Sure)):
		job.State = Passed
	case h.passed || (h.replied && (h.busy || !h.asked)):
		job.State = Finished
	default:
		job.State = Open
	}
}

// worked reports whether the agent did more than route the message or pass on another's result.
func (h *hop) worked() bool {
	switch {
	case h.kind == User && h.delegated:
		return h.busy && len(h.children) == 0 && h.replied
	case h.back:
		return h.busy || (h.replied && !h.passed && !h.sender.busy && !h.sender.replied)
	case h.kind == User:
		return h.busy || (h.replied && !h.passed)
	}
	return h.busy || (h.replied && (h.kind == Call || !h.delegated))
}

func union(a, b []int) []int {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
