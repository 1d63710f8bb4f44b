package watch

import (
	"cmp"
	"slices"
	"strings"

	"cadmas/core/conversation"
	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
	"cadmas/internal/state/ledger"
)

// session is what the log and the history hold of one conversation.
type session struct {
	Key
	cursor ledger.SessionCursor
	// events are in the log's order, which is the same on every sidecar.
	events []event.Event
	// jobs are those of the history, and stored is what it says of each, by id.
	jobs   []job.Job
	stored map[string]*history.Reading
	// own says that the reading under way follows a change on this sidecar.
	own bool
}

// load reads the events that are new. Steps leave the history as the last
// reading did, so it is read again only on request.
func (s *session) load(jobs job.Index, withHistory bool) error {
	events, anew, err := jobs.Ledger.BySession(s.Namespace, s.Session, &s.cursor)
	if err != nil {
		return err
	}
	if anew {
		s.events = nil
	}
	for _, e := range events {
		if r := e.Reading; r != nil && r.Lesson != nil {
			r.Lesson.Features = triage.Features{} // only the fold needs them
		}
	}
	s.events = append(s.events, events...)
	slices.SortStableFunc(s.events, func(a, b event.Event) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), strings.Compare(a.Origin, b.Origin), cmp.Compare(a.Seq, b.Seq))
	})
	if !withHistory && !anew {
		return nil
	}
	if s.jobs, err = jobs.Conversation(contract.DecisionQuery{Namespace: s.Namespace, Session: s.Session}); err != nil {
		return err
	}
	s.stored = map[string]*history.Reading{}
	for _, j := range s.jobs {
		if j.Reading != nil {
			s.stored[j.ID] = j.Reading
		}
	}
	s.jobs = slices.DeleteFunc(s.jobs, func(j job.Job) bool { return j.FromSteps })
	return nil
}

// view is a conversation's steps in order, and their reading.
type view struct {
	*session
	conversation.Reading
	steps []event.Step
	// reported says that some steps came as steps, and decisions holds the jobs that
	// the others were spelled from, by id.
	reported  bool
	decisions map[string]job.Job
	tags      map[string]event.Tag
	reviews   map[string]*event.Review
	// unreviewed holds the wrong turns that show without people's reviews, by step.
	unreviewed map[int]*conversation.WrongTurn
	// work holds the steps that each job's agent took, by the job's first step.
	work map[int][]event.Step
	// seen grows with all that the reading depends on.
	seen int
}

// view reads the conversation as it will be once some more events are stored.
func (s *session) view(more ...event.Event) *view {
	v := &view{session: s, tags: map[string]event.Tag{}, reviews: map[string]*event.Review{}}
	events := slices.Concat(s.events, more)
	steps, specialists := v.gather(events), specialistsOf(events)
	v.reported = len(steps) > 0
	spelled, resolvers := v.spell()
	steps = append(steps, spelled...)

	plain := make([]conversation.Step, len(steps))
	for i, step := range steps {
		plain[i] = step.Step
	}
	order := conversation.Order(plain)
	v.steps, plain = make([]event.Step, len(order)), plain[:len(order)]
	first, followed := "", map[string]bool{}
	for i, at := range order {
		step := steps[at]
		// A decision begins one job, however many steps name it.
		if _, spelled := v.decisions[step.Decision]; followed[step.Decision] || spelled && step.ID != step.Decision {
			step.Decision = ""
		}
		followed[step.Decision] = true
		if first = cmp.Or(first, step.Agent); step.Agent == first && step.To != "" && step.Specialists == nil {
			step.Specialists = firstOf(specialists[step.ID], specialists[""])
		}
		v.steps[i], plain[i] = step, step.Step
	}

	if v.Reading = conversation.Read(plain, resolvers); len(v.reviews) > 0 {
		v.unreviewed = map[int]*conversation.WrongTurn{}
		for _, j := range v.Jobs {
			v.unreviewed[j.Step] = j.WrongTurn
		}
		for step, r := range v.reviews {
			resolvers[step] = r.Agent
		}
		v.Reading = conversation.Read(plain, resolvers)
	}
	v.work = v.assignSteps()
	return v
}

// gather notes the tags and reviews among events, and returns their steps.
func (v *view) gather(events []event.Event) (steps []event.Step) {
	traced := !slices.ContainsFunc(events, func(e event.Event) bool { return e.Steps != nil && !e.Steps.Traced })
	for _, e := range events {
		if r := e.Review; r != nil {
			if v.seen, v.reviews[r.Step] = v.seen+1, r; r.Undo {
				delete(v.reviews, r.Step)
			}
		}
		if e.Steps == nil {
			continue
		}
		if v.seen += len(e.Steps.List); e.Steps.Traced != traced {
			continue
		}
		steps = append(steps, e.Steps.List...)
		for id, tag := range e.Steps.Tags {
			if _, tagged := v.tags[id]; !tagged {
				v.tags[id] = tag
			}
		}
	}
	return steps
}

// specialistsOf returns, by a step's id, the specialists that its request named.
// Under "" are those of the first request that named any.
func specialistsOf(events []event.Event) map[string][]string {
	specialists := map[string][]string{}
	for _, e := range slices.Backward(events) {
		if e.Steps == nil || e.Steps.Specialists == nil {
			continue
		}
		specialists[""] = e.Steps.Specialists
		for _, step := range e.Steps.List {
			specialists[step.ID] = e.Steps.Specialists
		}
	}
	return specialists
}

func firstOf(names, others []string) []string {
	if names != nil {
		return names
	}
	return others
}

// message returns the user's step at a position, or an empty one for -1.
func (v *view) message(at int) event.Step {
	if at < 0 {
		return event.Step{}
	}
	return v.steps[at]
}

// assignSteps gives each step to the job of the agent that took it, even a handoff
// or a call with which another job begins.
func (v *view) assignSteps() map[int][]event.Step {
	within, latest, work := map[int]conversation.Job{}, map[string]int{}, map[int][]event.Step{}
	for _, j := range v.Jobs {
		for _, at := range j.Steps {
			within[at] = j
		}
	}
	for at, step := range v.steps {
		if j, found := within[at]; found {
			latest[j.Agent] = j.Step
		}
		if job, hasOne := latest[step.Agent]; hasOne {
			work[job] = append(work[job], step)
		}
	}
	return work
}
