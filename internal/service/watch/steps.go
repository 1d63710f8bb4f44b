package watch

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// Add stores the steps that are new, and reads their conversation. The steps must be valid.
func (w *Watcher) Add(ctx context.Context, in contract.Steps) (Change, error) {
	s, unlock, err := w.open(Key{in.Namespace, in.Session})
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	stored, reported := s.steps(in.Traced)
	if in.Traced && reported {
		return w.read(ctx, s.view(), nil)
	}
	steps := &event.Steps{Session: in.Session, Specialists: in.Specialists, Traced: in.Traced, Taught: in.Taught}
	tasks, known := map[string]contract.Task{}, make(map[string]*event.Step, len(stored))
	for _, step := range stored {
		known[step.ID] = step
	}
	for i, step := range w.place(in, stored) {
		switch given, earlier := in.Steps[i], known[step.ID]; {
		case earlier != nil && !in.Traced && !repeats(given, earlier): // more spans can change what one was taken for
			return Change{}, contract.RequestConflict.Errorf("steps[%d].id %q belongs to another step of the session; give each step an id of its own", i, step.ID)
		case earlier == nil && !w.Jobs.Ledger.Erased(in.Namespace, in.Session, "", time.Unix(0, step.Time)):
			step = w.complete(s.Key, step, given)
			tasks[step.ID], known[step.ID], steps.List = given.Task(), &step, append(steps.List, step)
		}
	}
	switch {
	case len(steps.List) == 0:
		return w.read(ctx, s.view(), nil)
	case len(known) > contract.MaxSteps:
		return Change{}, contract.LimitExceeded.Errorf("session %q would pass the limit of %d steps; go on in a new session", in.Session, contract.MaxSteps)
	}
	e := event.Event{Steps: steps}
	v := s.view(e)
	steps.Tags = w.tag(ctx, v, tasks)
	return w.read(ctx, v, &e)
}

// steps returns the stored ones that came the same way, in the log's order, and
// whether an adapter has reported any.
func (s *session) steps(traced bool) (stored []*event.Step, reported bool) {
	for _, e := range s.events {
		if e.Steps == nil {
			continue
		}
		if reported = reported || !e.Steps.Traced; e.Steps.Traced == traced {
			for i := range e.Steps.List {
				stored = append(stored, &e.Steps.List[i])
			}
		}
	}
	return stored, reported
}

// repeats reports whether a step can be a stored one, sent again.
func repeats(given contract.ConversationStep, stored *event.Step) bool {
	return given.Type == stored.Type && given.Agent == stored.Agent && given.To == stored.To && given.Name == stored.Name
}

// complete fills in a placed step. What agents wrote is read here, and goes no further.
func (w *Watcher) complete(key Key, s event.Step, given contract.ConversationStep) event.Step {
	s.Parent, s.Gap, s.Type, s.Agent, s.To, s.Name = given.Parent, given.Gap, given.Type, given.Agent, given.To, given.Name
	s.Specialists, s.Cost, s.Tokens, s.LatencyMS = given.Specialists, given.Cost, given.Tokens, given.LatencyMS
	s.Pool, s.Version, s.Unsampled = given.PoolDecisions, given.Version, given.Unsampled
	s.TraceID, s.SpanID = strings.ToLower(given.TraceID), strings.ToLower(given.SpanID)
	switch s.Type {
	case conversation.User:
		if s.Text = w.Privacy.Kept(given.Text); s.Text != "" {
			w.Jobs.Ledger.View(key.Namespace, func(state *fold.State) { s.Opinion = state.Triage().Opinion(s.Text) })
		}
	case conversation.Call:
		s.Task = conversation.SketchOf(w.Privacy.Message(given.Text))
	case conversation.Reply:
		s.Question = given.Question || conversation.Asks(given.Text)
	case conversation.Failure:
		s.Error = cmp.Or(given.Error, contract.StepFailed)
	}
	if given.DecisionID != "" && s.To != "" {
		// Until a decision is known, it may have been the sidecar's own choice.
		s.Decision, s.Steered = given.DecisionID, true
		if d, _ := w.Jobs.History.Get(key.Namespace, given.DecisionID); d != nil {
			follow(&s, d)
			if d.FromSteps || d.Session != "" && d.Session != key.Session { // it is another job's
				s.Decision = ""
			}
		}
	}
	return s
}

// tag tags the messages with which jobs begin, unless that has been done. tasks
// holds the new ones as they came, by id. One that says more than its text is
// tagged in any case, since that is not kept.
func (w *Watcher) tag(ctx context.Context, v *view, tasks map[string]contract.Task) map[string]event.Tag {
	wanted := map[string]contract.Task{}
	for _, j := range v.Jobs {
		if message := v.message(j.Message); j.Message >= 0 && v.steps[j.Step].Decision == "" {
			wanted[message.ID] = contract.Task{Text: message.Text}
		}
	}
	for id, task := range tasks {
		if _, begins := wanted[id]; begins || task.Skill != "" || task.Context != nil || task.Metadata != nil {
			wanted[id] = task
		}
	}
	tags := map[string]event.Tag{}
	for id, task := range wanted {
		if _, tagged := v.tags[id]; !tagged {
			tags[id] = w.Tag(ctx, v.Namespace, task)
			v.tags[id] = tags[id]
		}
	}
	return tags
}

// Session returns a conversation's steps.
func (w *Watcher) Session(key Key) (contract.Session, error) {
	s := &session{Key: key}
	if err := s.load(w.Jobs, true); err != nil {
		return contract.Session{}, err
	}
	v := s.view()
	if len(v.steps) == 0 {
		return contract.Session{}, contract.SessionNotFound.Errorf("namespace %q has no steps in session %q, or they have expired; check both names", key.Namespace, key.Session)
	}
	answer := contract.Session{Session: key.Session}
	for _, step := range v.steps {
		answer.Steps = append(answer.Steps, contract.ConversationStep{
			ID: step.ID, Time: contract.TimeOf(time.Unix(0, step.Time).UTC()), Parent: step.Parent, Gap: step.Gap,
			Type: step.Type, Agent: step.Agent, To: step.To, Name: step.Name, Specialists: slices.Clone(step.Specialists),
			Text: step.Text, Question: step.Question, Error: step.Error, Cost: step.Cost, Tokens: step.Tokens, LatencyMS: step.LatencyMS,
			PoolDecisions: step.Pool, Version: step.Version, TraceID: step.TraceID, SpanID: step.SpanID,
		})
	}
	for _, j := range v.Jobs {
		if !v.implied(j.Step) {
			answer.Steps[j.Step].DecisionID = v.decisionID(j.Step)
		}
	}
	return answer, nil
}
