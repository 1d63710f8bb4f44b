package watch

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// clockTolerance is how far a sender's clock may seem to be off, through the time
// that its request took, before its steps' times are corrected.
const clockTolerance = 2 * time.Second

// Add stores the steps that are new, and reads their conversation. The steps must be valid.
func (w *Watcher) Add(ctx context.Context, in contract.Steps) (Change, error) {
	s, unlock, err := w.open(Key{in.Namespace, in.Session})
	if err != nil {
		return Change{}, err
	}
	defer unlock()
	known, latest, reported := s.known(in.Traced)
	if in.Traced && reported {
		return w.read(ctx, s.view(), nil)
	}
	steps := &event.Steps{Session: in.Session, Specialists: in.Specialists, Traced: in.Traced, Taught: in.Taught}
	tasks := map[string]contract.Task{}
	for i, step := range w.place(in, latest) {
		if !known[step.ID] && !w.Jobs.Ledger.Erased(in.Namespace, in.Session, "", time.Unix(0, step.Time)) {
			tasks[step.ID] = in.Steps[i].Task()
			known[step.ID], steps.List = true, append(steps.List, w.complete(s.Key, step, in.Steps[i]))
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

// known returns the ids of the stored steps that came the same way, the time of
// the latest step, and whether an adapter has reported any.
func (s *session) known(traced bool) (ids map[string]bool, latest int64, reported bool) {
	ids = map[string]bool{}
	for _, e := range s.events {
		if e.Steps == nil {
			continue
		}
		reported = reported || !e.Steps.Traced
		for _, step := range e.Steps.List {
			if latest = max(latest, step.Time); e.Steps.Traced == traced {
				ids[step.ID] = true
			}
		}
	}
	return ids, latest, reported
}

// place gives each step an id and a time. A step without a time of its own comes
// after the one before it, and the first after all that are stored.
func (w *Watcher) place(in contract.Steps, latest int64) []event.Step {
	now := w.Now()
	var offset time.Duration
	if off := now.Sub(in.SentAt.Value()); in.SentAt != "" && off.Abs() > clockTolerance {
		offset = off
	}
	steps := make([]event.Step, len(in.Steps))
	at, ties := max(latest, now.UnixNano()), 0
	for i, given := range in.Steps {
		step := &steps[i]
		step.ID, step.After = given.ID, given.After
		if ties++; i == 0 || given.Time != in.Steps[i-1].Time {
			ties = 0
		}
		if at += int64(time.Microsecond); given.Time != "" {
			at = given.Time.Value().Add(offset).UnixNano()
		}
		if step.Time = at; step.ID == "" {
			step.ID = idOf(given, ties)
		}
		if ties > 0 && given.Time != "" {
			step.After = cmp.Or(step.After, steps[i-1].ID)
		}
		if age := now.Sub(time.Unix(0, at)); age < -clockTolerance || age > w.Retention/2 {
			step.Dated = now.Add(time.Duration(i) * time.Microsecond).UnixNano()
		}
	}
	return steps
}

// idOf names a step that has no id. Only its time can tell a resend from a repeat.
func idOf(s contract.ConversationStep, ties int) string {
	if s.Time == "" {
		return strings.ToLower(rand.Text()[:16])
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %q", s.Time.Value().UnixNano(), ties, []string{string(s.Type), s.Agent, s.To, s.Name}))
	return hex.EncodeToString(sum[:8])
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
