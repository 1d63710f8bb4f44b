// Package watch keeps conversations read. It stores their steps and reviews, reads
// each again as it grows, and brings the log and the history into line with the
// newest reading: the log gets lessons and sure wrong turns, and the history gets
// a decision for each job.
package watch

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/service/job"
	"cadmas/internal/service/lock"
	"cadmas/internal/service/privacy"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

const (
	// cachedSessions and cachedSteps bound the conversations that stay in memory.
	cachedSessions = 4096
	cachedSteps    = 50_000
	// maxDue bounds the conversations that wait to be read.
	maxDue = 100_000
	// A conversation is read ownDelay after it changed here, which gathers a run's
	// reports. News from the fleet waits for peerDelay to twice that, so that its
	// own sidecar's reading comes first, and only one of the others mends that.
	ownDelay  = 100 * time.Millisecond
	peerDelay = 400 * time.Millisecond
	// recoveredEvents is how far back a start looks for readings that a crash cost the history.
	recoveredEvents = 2000
)

// Parts are what a watcher needs of the service around it.
type Parts struct {
	Jobs      job.Index
	Retention time.Duration
	Now       func() time.Time
	Privacy   privacy.Filter
	// Features returns nil for a text that teaches nothing.
	Features func(ctx context.Context, text string) *triage.Features
	Tag      func(ctx context.Context, namespace string, task contract.Task) event.Tag
	// Observe completes the decision of a job that steps told of.
	Observe func(ctx context.Context, e *history.Entry, turn triage.Turn)
	// Account notes in a lesson what the namespace's controls and model say of it now.
	Account func(Key, *event.Lesson)
}

// Key names a conversation.
type Key struct{ Namespace, Session string }

// KeyOf returns the conversation of a decision.
func KeyOf(e *history.Entry) Key { return Key{e.Namespace, e.Conversation()} }

// IsHop reports whether a decision and its reports can be a spelling of steps.
func IsHop(e *history.Entry) bool {
	return !e.FromSteps && (e.AmongSpecialists() || e.From != "" && (e.Session != "" || e.Root != ""))
}

// Watcher is safe for concurrent use.
type Watcher struct {
	Parts
	locks lock.Table

	mu     sync.Mutex
	cache  *simplelru.LRU[Key, cached]
	weight int
	due    map[Key]due
}

// cached is a conversation between readings. Only the holder of its lock may use session.
type cached struct {
	session *session
	steps   int
	// turns is nil unless steps alone tell the conversation.
	turns map[string]triage.Turn
}

// due is when to read a conversation, and whether it changed on this sidecar.
type due struct {
	at  time.Time
	own bool
}

// New returns a watcher. Its owner must read the conversations that Due returns.
func New(parts Parts) *Watcher {
	w := &Watcher{Parts: parts, due: map[Key]due{}}
	w.cache, _ = simplelru.NewLRU(cachedSessions, func(_ Key, c cached) { w.weight -= c.steps }) // fails only for a size below 1
	return w
}

// Lock makes the changes to one conversation take turns.
func (w *Watcher) Lock(key Key) (unlock func()) {
	return w.locks.Lock(lock.On(key.Namespace, "session", key.Session))
}

// open locks a conversation and brings it up to date with the log. It is out of
// the cache until the reading that follows succeeds.
func (w *Watcher) open(key Key) (s *session, unlock func(), err error) {
	unlock = w.Lock(key)
	w.mu.Lock()
	c, found := w.cache.Peek(key)
	pending, touched := w.due[key]
	w.cache.Remove(key)
	delete(w.due, key)
	w.mu.Unlock()
	if s = c.session; !found {
		s = &session{Key: key}
	}
	s.own = pending.own
	if err := s.load(w.Jobs, touched || c.turns == nil); err != nil {
		unlock()
		return nil, nil, err
	}
	return s, unlock, nil
}

func (w *Watcher) keep(v *view) {
	c := cached{session: v.session, steps: len(v.steps)}
	if v.reported && len(v.decisions) == 0 {
		c.turns = v.Turns
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cache.Add(v.Key, c)
	for w.weight += c.steps; w.weight > cachedSteps; {
		w.cache.RemoveOldest()
	}
}

// ForgetAll drops all that memory holds of conversations.
func (w *Watcher) ForgetAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.cache.Purge()
}

// Touch says that a conversation has changed, on this sidecar or else on a peer.
func (w *Watcher) Touch(key Key, own bool) {
	d := due{time.Now().Add(ownDelay), own}
	if !own {
		d.at = time.Now().Add(peerDelay + rand.N(peerDelay))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if earlier, waits := w.due[key]; waits && own && !earlier.own || !waits && len(w.due) < maxDue {
		w.due[key] = d
	}
}

// Due returns the conversations that should be read by a time.
func (w *Watcher) Due(by time.Time) (keys []Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, d := range w.due {
		if d.at.Before(by) {
			keys = append(keys, key)
		}
	}
	return keys
}

// Recover makes the latest conversations due, since the history is not synced.
func (w *Watcher) Recover() error {
	for _, namespace := range w.Jobs.Ledger.Namespaces() {
		sessions, err := w.Jobs.Ledger.LatestSessions(namespace, recoveredEvents)
		if err != nil {
			return err
		}
		for _, session := range sessions {
			w.Touch(Key{namespace, session}, false)
		}
	}
	return nil
}

// Turn says where a conversation stands for an agent that is about to hand on
// its next message. It does not wait for the conversation's lock, and writes nothing.
func (w *Watcher) Turn(key Key, from string) (triage.Turn, error) {
	w.mu.Lock()
	c, _ := w.cache.Get(key)
	_, touched := w.due[key]
	w.mu.Unlock()
	if c.turns != nil && !touched {
		return c.turns[from], nil
	}
	s := &session{Key: key}
	if err := s.load(w.Jobs, true); err != nil {
		return triage.Turn{}, err
	}
	return s.view().Turns[from], nil
}

// Conversations returns those whose readings an event may change.
func (w *Watcher) Conversations(e event.Event) (keys []Key) {
	if session := e.Session(); session != "" {
		return []Key{{Namespace: e.Namespace, Session: session}}
	}
	for _, id := range cmp.Or(e.Outcome, &event.Outcome{}).Decisions {
		if d, _ := w.Jobs.History.Get(e.Namespace, id); d != nil && (IsHop(d) || d.Session != "") && !slices.Contains(keys, KeyOf(d)) {
			keys = append(keys, KeyOf(d))
		}
	}
	return keys
}
