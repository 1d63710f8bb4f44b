package watch

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"cadmas/core/conversation"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// clockTolerance is how far a sender's clock may seem to be off, through the time
// that its request took, before its steps' times are corrected.
const clockTolerance = 2 * time.Second

// place gives each step an id and a time. A step without a time of its own comes
// after the one before it, and the first after all that are stored. Steps with the
// same time keep the order in which they came.
func (w *Watcher) place(in contract.Steps, stored []*event.Step) []event.Step {
	now := w.Now()
	var offset time.Duration
	if off := now.Sub(in.SentAt.Value()); in.SentAt != "" && off.Abs() > clockTolerance {
		offset = off
	}
	at, ties, lastAt := now.UnixNano(), 0, map[int64]string{}
	for _, step := range stored {
		if at = max(at, step.Time); !in.Traced { // spans arrive in no order
			lastAt[step.Time] = step.ID
		}
	}
	steps := make([]event.Step, len(in.Steps))
	for i, given := range in.Steps {
		if ties++; i == 0 || given.Time != in.Steps[i-1].Time {
			ties = 0
		}
		if at += int64(time.Microsecond); given.Time != "" {
			at = given.Time.Value().Add(offset).UnixNano()
		}
		step := &steps[i]
		if step.ID, step.Time, step.After = given.ID, at, cmp.Or(given.After, lastAt[at]); step.ID == "" {
			step.ID = w.idOf(given, ties)
		}
		lastAt[at] = step.ID
		if age := now.Sub(time.Unix(0, at)); age < -clockTolerance || age > w.Retention/2 {
			step.Dated = now.Add(time.Duration(i) * time.Microsecond).UnixNano()
		}
	}
	return steps
}

// idOf names a step that has no id. Only its time can tell a resend from a repeat.
func (w *Watcher) idOf(s contract.ConversationStep, ties int) string {
	if s.Time == "" {
		return strings.ToLower(rand.Text()[:16])
	}
	facts := []string{string(s.Type), s.Agent, s.To, s.Name}
	if s.Type == conversation.User {
		facts = append(facts, w.Privacy.Kept(s.Text))
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %q", s.Time.Value().UnixNano(), ties, facts))
	return hex.EncodeToString(sum[:8])
}
