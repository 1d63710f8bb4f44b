package job

import (
	"slices"

	"cadmas/internal/contract"
	"cadmas/internal/state/history"
)

// Idle reports whether the reports show that the agent did no work. next is the
// decision that passed the request on, or nil.
func (j Job) Idle(next *history.Entry) bool {
	switch {
	case j.Delivered() || j.Has(contract.Working):
		return false
	case next != nil && next.SenderWorked != nil:
		return !*next.SenderWorked
	}
	return j.Has(contract.Passed, contract.Declined, contract.Cancelled)
}

// PassesTo reports whether a later decision of the same conversation can have passed on the job's request.
func (j Job) PassesTo(next *history.Entry) bool {
	if next.Previous != "" {
		return next.Previous == j.ID
	}
	return next.From != "" && next.From == j.Worker()
}

// WorkedOn returns the jobs of a conversation, given the oldest first, that a verdict
// on all of it is about. With success it leaves out those that a peer had to redo.
func WorkedOn(conversation []Job, success bool) (jobs []Job) {
	reported := slices.ContainsFunc(conversation, Job.reported)
	byPrevious, bySender, workers := map[string]*history.Entry{}, map[string]*history.Entry{}, map[uint32][]string{}
	for _, j := range slices.Backward(conversation) {
		worker, next := j.Worker(), byPrevious[j.ID]
		if next == nil {
			next = bySender[worker]
		}
		worked := !j.Idle(next)
		if j.Reading != nil {
			worked = j.Reading.Credited && (worked || j.reported())
		} else if reported && len(j.Specialists) > 0 {
			worked = false // no step followed this advice
		}
		redone := success && slices.ContainsFunc(workers[j.TextHash], func(peer string) bool { return peer != worker && j.IsCandidate(peer) })
		if worked && !redone && worker != "" && !j.NoOutcome && !j.WasDown(worker) {
			jobs = append(jobs, j)
		}
		if j.Previous != "" {
			byPrevious[j.Previous] = j.Entry
		} else if j.From != "" {
			bySender[j.From] = j.Entry
		}
		if j.TextHash != 0 && !slices.Contains(workers[j.TextHash], worker) {
			workers[j.TextHash] = append(workers[j.TextHash], worker)
		}
	}
	slices.Reverse(jobs)
	return answers(jobs, conversation)
}

// answers keeps, of each chain of attempts, the one whose answer the user got: the
// last or, if that failed too, the one that the plan fell back on.
func answers(jobs, conversation []Job) []Job {
	byID, retried, overruled := map[string]Job{}, map[string]bool{}, map[string]bool{}
	for _, j := range conversation {
		byID[j.ID], retried[j.After] = j, true
	}
	for _, last := range conversation {
		if last.After == "" || retried[last.ID] {
			continue
		}
		var chain []Job
		for j := last; j.Entry != nil && len(chain) <= contract.MaxAttempts; j = byID[j.After] {
			if !j.NoOutcome {
				chain = append(chain, j)
			}
		}
		stands := 0
		if len(chain) > 0 && chain[0].wasRejected() {
			stands = max(0, slices.IndexFunc(chain, func(j Job) bool { return j.Worker() == last.Fallback }))
		}
		for i, j := range chain {
			overruled[j.ID] = i != stands
		}
	}
	return slices.DeleteFunc(jobs, func(j Job) bool { return overruled[j.ID] })
}

// wasRejected reports whether the job's first verdict was a failure, whatever people have said since.
func (j Job) wasRejected() bool {
	for _, e := range j.Reports {
		if o := e.Outcome; !e.Retracted && !o.Interim {
			return o.Source != contract.FromHuman && (o.Score == nil || *o.Score < contract.PassMark)
		}
	}
	return false
}

// Asked returns when the user made the job's request, in Unix nanoseconds.
func (j Job) Asked() int64 {
	if j.Reading != nil {
		return j.Reading.Asked
	}
	return j.Time.UnixNano()
}
