package watch

import (
	"context"
	"slices"

	"cadmas/core/conversation"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

// eventsPerCommit keeps the readings of a very long request within the store's limit.
const eventsPerCommit = 200

// Change is what a reading brought about. Its conversation is no longer locked.
type Change struct {
	Key
	// Steps are those that were new. Traced says that they came from spans.
	Steps  []event.Step
	Traced bool
	// Early are those from before the conversation had a decision, once it has its first.
	Early []event.Step
	// Requests counts the messages that began their first job.
	Requests int
	// Work holds the jobs that had some of them.
	Work []Work
	// WrongTurns are the sure ones that the log did not have yet.
	WrongTurns []Work
	// Errors are all those of the conversation's jobs, but for a pool's, which reports its own.
	Errors []Error
	// Feedback holds the verdicts on the session, if they may now be about other jobs.
	Feedback []event.Feedback
}

// Work is a job as the reading left it.
type Work struct {
	*history.Entry
	Reading *history.Reading
	// Began says that the job's decision is new, and Steps are its agent's new ones.
	Began bool
	Steps []event.Step
}

// Error is a step at which an agent's turn broke off.
type Error struct {
	Step       event.Step
	DecisionID string
	// Excused says that the agent went on to other work in the job, or that the job was another's.
	Excused bool
}

// Read reads a conversation again, for the changes that Touch has told of.
func (w *Watcher) Read(ctx context.Context, key Key) (Change, error) {
	s, unlock, err := w.open(key)
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	return w.read(ctx, s.view(), nil)
}

// read stores an event, which may be nil, with all that follows from the view that includes it.
func (w *Watcher) read(ctx context.Context, v *view, e *event.Event) (Change, error) {
	change := Change{Key: v.Key}
	var events []event.Event
	if e != nil {
		v.own = true
		if events = append(events, *e); e.Steps != nil {
			change.Steps, change.Traced = e.Steps.List, e.Steps.Traced
		}
	}
	// Decisions come first, so that triage's opinion of them owes nothing to their lessons.
	readings, made, err := w.decisions(ctx, v)
	if err != nil {
		return change, err
	}
	records, wrong := w.records(ctx, v)
	for some := range slices.Chunk(append(events, records...), eventsPerCommit) {
		if _, err := w.Jobs.Ledger.Append(v.Namespace, some...); err != nil {
			w.Touch(v.Key, true)
			return change, err
		}
	}
	for id, r := range readings {
		if was := v.stored[id]; v.own && r.Opens && (was == nil || !was.Opens) {
			change.Requests++
		}
	}
	change.Early = v.early(change.Steps)
	recredit, err := w.store(v, readings, made)
	if err != nil {
		return change, err
	}
	if recredit || len(change.Steps) == 0 {
		change.Feedback = v.feedback()
	}
	if w.describe(v, &change, made, wrong); e != nil {
		change.Errors = v.errors()
	}
	w.keep(v)
	return change, nil
}

// describe lists the jobs that have new steps, and those at the positions in wrong.
func (w *Watcher) describe(v *view, change *Change, made map[string]*history.Entry, wrong map[int]bool) {
	fresh := map[string]bool{}
	for _, step := range change.Steps {
		fresh[step.ID] = true
	}
	for _, j := range v.Jobs {
		work := Work{Began: fresh[v.steps[j.Step].ID]}
		for _, step := range v.work[j.Step] {
			if fresh[step.ID] {
				work.Steps = append(work.Steps, step)
			}
		}
		if !work.Began && work.Steps == nil && !wrong[j.Step] {
			continue
		}
		id := v.decisionID(j.Step)
		if work.Entry, work.Reading = made[id], v.stored[id]; work.Entry == nil {
			work.Entry, _ = w.Jobs.History.Get(v.Namespace, id)
		}
		if work.Entry == nil {
			continue // it has expired
		}
		if work.Began || work.Steps != nil {
			change.Work = append(change.Work, work)
		}
		if wrong[j.Step] {
			change.WrongTurns = append(change.WrongTurns, work)
		}
	}
}

// early returns the steps other than the new ones, if no decision has been stored for any.
func (v *view) early(fresh []event.Step) []event.Step {
	for _, r := range v.stored {
		if r != nil && r.Reported {
			return nil
		}
	}
	isFresh := map[string]bool{}
	for _, step := range fresh {
		isFresh[step.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(v.steps), func(step event.Step) bool { return isFresh[step.ID] })
}

func (v *view) errors() (all []Error) {
	for _, j := range v.Jobs {
		work := v.work[j.Step]
		for i, step := range work {
			if step.Type == conversation.Failure && len(step.Pool) == 0 {
				t := v.wrongTurn(j)
				all = append(all, Error{step, v.decisionID(j.Step), i < len(work)-1 || t != nil && t.Sure})
			}
		}
	}
	return all
}

// feedback returns the latest round of each verdict on the session, the oldest first.
func (s *session) feedback() (all []event.Feedback) {
	for _, e := range s.events {
		if f := e.Feedback; f != nil {
			if at := slices.IndexFunc(all, func(other event.Feedback) bool { return other.ID == f.ID }); at < 0 {
				all = append(all, *f)
			} else if f.Round > all[at].Round {
				all[at] = *f
			}
		}
	}
	return all
}

// Feedback returns the verdicts on a session.
func (w *Watcher) Feedback(key Key) ([]event.Feedback, error) {
	s := &session{Key: key}
	err := s.load(w.Jobs, false)
	return s.feedback(), err
}
