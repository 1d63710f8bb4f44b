package watch

import (
	"slices"
	"strings"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

// spell returns the steps that the conversation's handoffs and the reports on them
// stand for, and the resolvers that those reports named. The step of a handoff has
// its decision's id.
func (v *view) spell() (steps []event.Step, resolvers conversation.Reviews) {
	v.decisions, resolvers = map[string]job.Job{}, conversation.Reviews{}
	jobs := inOrder(v.handoffs())
	s := speller{onSession: map[string]bool{}}
	for _, f := range v.feedback() {
		s.onSession[f.OutcomeID()] = true
	}
	for i, j := range jobs {
		v.decisions[j.ID], v.seen = j, v.seen+1+len(j.Reports)
		var earlier job.Job
		if i > 0 {
			earlier = jobs[i-1]
		}
		s.handoff(earlier, j)
		var next *history.Entry
		if i+1 < len(jobs) {
			next = jobs[i+1].Entry
		}
		s.work(earlier, j, next)
		if worker := j.Worker(); worker != j.Receiver() && j.Resolved() {
			resolvers[j.ID] = worker
		}
	}
	return s.steps, resolvers
}

// implied reports whether a step was spelled in between those of decisions.
func (v *view) implied(step int) bool {
	id, _, between := strings.Cut(v.steps[step].ID, "/")
	_, spelled := v.decisions[id]
	return between && spelled
}

// handoffs returns the decisions that tell the conversation. Where steps do, a
// decision that was asked for is only advice. A pool's is part of it only if the
// caller tells of its specialists' work this way too, and so will send no steps.
func (v *view) handoffs() []job.Job {
	told := slices.ContainsFunc(v.jobs, func(j job.Job) bool {
		return j.Reason == contract.Observed || j.AmongSpecialists() && len(j.Reports) > 0
	})
	return slices.DeleteFunc(slices.Clone(v.jobs), func(j job.Job) bool {
		return v.reported && j.Reason != contract.Observed || j.Receiver() == "" || j.After != "" || !j.AmongSpecialists() && (j.From == "" || !told)
	})
}

// inOrder puts each handoff after its previous one, and keeps requests that ran
// side by side apart. The rest is in the order of the callers' clocks, unless the
// order of arrival makes a more unbroken chain of senders.
func inOrder(jobs []job.Job) (ordered []job.Job) {
	arrived := slices.SortedStableFunc(slices.Values(jobs), func(a, b job.Job) int { return a.Arrival().Compare(b.Arrival()) })
	if breaks(arrived) < breaks(jobs) {
		jobs = arrived
	}
	waiting, following := map[string]bool{}, map[string][]job.Job{}
	for _, j := range jobs {
		waiting[j.ID], following[j.Previous] = true, append(following[j.Previous], j)
	}
	var visit func(job.Job)
	visit = func(j job.Job) {
		if waiting[j.ID] {
			waiting[j.ID], ordered = false, append(ordered, j)
			for _, next := range following[j.ID] {
				visit(next)
			}
		}
	}
	for _, j := range jobs {
		if _, known := waiting[j.Previous]; !known {
			visit(j)
		}
	}
	return ordered // without any ring, which callers who choose ids can make
}

// breaks counts the handoffs whose sender could not have had the request.
func breaks(jobs []job.Job) (n int) {
	for i := 1; i < len(jobs); i++ {
		if earlier := jobs[i-1]; !earlier.PassesTo(jobs[i].Entry) && !earlier.Delivered() {
			n++
		}
	}
	return n
}

type speller struct {
	steps []event.Step
	// onSession holds the ids of verdicts on the whole session, which do not show that one agent gave a result.
	onSession map[string]bool
}

// add gives a step a time that keeps it in its place.
func (s *speller) add(j job.Job, suffix string, step conversation.Step) *event.Step {
	step.ID, step.Time = j.ID+suffix, j.Time.UnixNano()
	if n := len(s.steps); n > 0 {
		step.Time, step.After = max(step.Time, s.steps[n-1].Time+1), s.steps[n-1].ID
	}
	s.steps = append(s.steps, event.Step{Step: step, Dated: j.Time.UnixNano()})
	return &s.steps[len(s.steps)-1]
}

// handoff spells a decision, after the user's message if it has a new one. The
// Entry of earlier is nil for the first.
func (s *speller) handoff(earlier, j job.Job) {
	message := conversation.Step{Type: conversation.User, Text: j.Text, Opinion: j.Opinion}
	if j.From == "" && len(j.Specialists) == 0 {
		message.Agent = j.Receiver()
		s.add(j, "", message).Decision = j.ID
		return
	}
	passed := earlier.Entry != nil && earlier.PassesTo(j.Entry)
	switch {
	case passed && s.goesOn(earlier, j):
	case earlier.Entry != nil && earlier.From == j.From && earlier.Idle(nil) && sameText(earlier, j): // the sender chose again
		spend(s.add(j, "/back", conversation.Step{Type: conversation.Handoff, Agent: earlier.Receiver(), To: j.From}), earlier)
	default:
		s.add(j, "/user", message)
	}
	step := s.add(j, "", conversation.Step{Type: conversation.Handoff, Agent: j.From, To: j.Receiver(), Specialists: j.Specialists})
	if follow(step, j.Entry); passed {
		spend(step, earlier)
	}
}

// goesOn reports whether a job was passed the very request that the one before it had.
func (s *speller) goesOn(earlier, j job.Job) bool {
	return earlier.Idle(j.Entry) || sameText(earlier, j) && (j.Previous != "" || !s.delivered(earlier))
}

func sameText(a, b job.Job) bool { return a.TextHash == b.TextHash && a.Text == b.Text }

// delivered reports whether a job that was passed on had a result first.
func (s *speller) delivered(j job.Job) bool {
	return j.Has(contract.Finished) || j.Delivered() && !s.onSession[j.Verdict().ID]
}

// work spells what is known of a job's work. next is the handoff after it, or nil.
// An agent that passes a request on is taken to have worked unless someone says otherwise.
func (s *speller) work(earlier, j job.Job, next *history.Entry) {
	agent, passes := j.Receiver(), next != nil && j.PassesTo(next)
	if !passes {
		next = nil
	}
	switch {
	case j.WasDown(j.Worker()):
		s.add(j, "/error", conversation.Step{Type: conversation.Failure, Agent: agent, Error: string(contract.Unavailable)})
	case j.Delivered() && !j.Resolved() && !passes: // a bad result does not show whose job it was
		s.add(j, "/error", conversation.Step{Type: conversation.Failure, Agent: agent, Error: contract.StepFailed})
	case j.Delivered() && (!passes || s.delivered(j)):
		// An agent that gets another's result back may only have put it into words.
		if earlier.Entry == nil || earlier.From != agent || !earlier.PassesTo(j.Entry) || !s.delivered(earlier) {
			s.add(j, "/tool", conversation.Step{Type: conversation.Tool, Agent: agent})
		}
		s.add(j, "/reply", conversation.Step{Type: conversation.Reply, Agent: agent})
	case j.Has(contract.Working), passes && !j.Idle(next):
		s.add(j, "/tool", conversation.Step{Type: conversation.Tool, Agent: agent})
	default:
		return
	}
	if !passes {
		spend(&s.steps[len(s.steps)-1], j)
	}
}

// spend puts a job's usage on the step with which its agent ended it.
func spend(step *event.Step, j job.Job) {
	u := j.Usage(j.Worker())
	step.Cost, step.Tokens, step.LatencyMS = u.Cost, u.Tokens, u.LatencyMS
}

// follow notes on a handoff what the sidecar had to do with it.
func follow(step *event.Step, d *history.Entry) {
	step.Decision = d.ID
	if step.Steered = d.Reason == contract.LearnedTriage && d.Chosen() == step.To; step.Steered {
		step.Proposed = d.Proposed
	}
	if d.Reason == contract.TriageAudit && d.Triage != nil {
		step.Audit = d.Triage.Agent
	}
}
