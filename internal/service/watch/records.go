package watch

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"cadmas/core/conversation"
	"cadmas/internal/state/event"
)

// The key of a step's record in the log is one of these and the step's id.
const (
	lessonKey    = "lesson/"
	wrongTurnKey = "wrong/"
)

// records returns the events that bring the log into line with a reading, and
// the positions of the wrong turns that are news to it.
func (w *Watcher) records(ctx context.Context, v *view) (events []event.Event, wrong map[int]bool) {
	wrong = map[int]bool{}
	standing := v.standing()
	var began int64
	for _, step := range v.steps {
		began = min(cmp.Or(began, step.Time), step.Time)
	}
	put := func(key string, r event.Reading) bool {
		// Sidecars that disagree on the same steps must not overrule each other for ever.
		if !v.own && standing[key].Seen >= v.seen {
			return false
		}
		r.Session, r.Key, r.Seen = v.Session, key, max(v.seen, standing[key].Seen)
		r.Began = began
		events = append(events, event.Event{Reading: &r})
		return true
	}
	for _, j := range v.Jobs {
		if t := v.wrongTurn(j); t != nil && t.Sure && !v.settled(j.Step) {
			key, want := wrongTurnKey+v.steps[j.Step].ID, &event.WrongTurn{From: j.From, Agent: j.Agent, Better: t.Better}
			if has := standing[key].WrongTurn; has == nil || *has != *want {
				wrong[j.Step] = put(key, event.Reading{WrongTurn: want}) && has == nil
			}
			delete(standing, key)
		}
	}
	counted := map[int]bool{}
	for _, l := range v.Lessons {
		key := lessonKey + v.steps[l.Step].ID
		if has, first := standing[key].Lesson, !counted[l.Message]; !v.teaches(has, l, first) && !v.settled(l.Step) {
			if lesson := w.lesson(ctx, v, l, first); lesson != nil || has != nil && l.Message >= 0 {
				put(key, event.Reading{Lesson: lesson})
			}
		}
		counted[l.Message] = true
		delete(standing, key)
	}
	for _, key := range v.withdrawn(standing) {
		put(key, event.Reading{})
	}
	return events, wrong
}

// teaches reports whether a stored lesson, which may be nil, is the reading's. Steps
// that came late can give it another message, or an earlier lesson on the same one.
func (v *view) teaches(stored *event.Lesson, l conversation.Lesson, first bool) bool {
	return stored != nil && reflect.DeepEqual(stored.Label, l.Label) && stored.Message == v.message(l.Message).ID && (stored.Routing != nil) == first
}

// standing returns the record that counts for each key.
func (s *session) standing() map[string]event.Reading {
	winners := map[string]event.Reading{}
	for _, e := range s.events {
		if r := e.Reading; r != nil && r.Seen >= winners[r.Key].Seen {
			winners[r.Key] = *r
		}
	}
	return winners
}

// withdrawn returns the keys of the records that say something which the reading
// no longer does. What was read of steps that have since expired stands.
func (v *view) withdrawn(left map[string]event.Reading) (keys []string) {
	var known map[string]bool
	for key, r := range left {
		if r.Lesson == nil && r.WrongTurn == nil {
			continue
		}
		if known == nil {
			known = v.stepIDs()
		}
		if _, id, _ := strings.Cut(key, "/"); known[id] {
			keys = append(keys, key)
		}
	}
	return keys
}

// stepIDs includes those of steps from spans that yielded to an adapter's, and of decisions that yielded to steps.
func (v *view) stepIDs() map[string]bool {
	ids := map[string]bool{}
	for _, e := range v.events {
		if e.Steps != nil {
			for _, step := range e.Steps.List {
				ids[step.ID] = true
			}
		}
	}
	for _, j := range v.jobs {
		ids[j.ID] = true
	}
	return ids
}

// settled reports whether the log has a step's finding and lesson as outcomes,
// which is how format 1 stored them.
func (v *view) settled(step int) bool {
	j, spelled := v.decisions[v.steps[step].ID]
	return spelled && len(j.Derived()) > 0
}

// lesson returns nil if the message has no words to learn from.
func (w *Watcher) lesson(ctx context.Context, v *view, l conversation.Lesson, first bool) *event.Lesson {
	features := w.Features(ctx, v.message(l.Message).Text)
	if features == nil {
		return nil
	}
	lesson := &event.Lesson{Label: l.Label, Message: v.message(l.Message).ID, Features: *features}
	if step := v.steps[l.Step]; first {
		lesson.Routing = &event.Routing{Taken: step.To, Audit: step.Audit}
	}
	w.Account(v.Key, lesson)
	return lesson
}
