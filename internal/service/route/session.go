package route

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cadmas/internal/contract"
	"cadmas/internal/service/tagging"
)

const (
	maxSessions = 10_000
	sessionIdle = time.Hour
	// sessionAttempts is how many handoffs back a loop is noticed.
	sessionAttempts = 64
)

// sessions remembers the most recent conversations, in memory alone.
type sessions struct {
	seed   maphash.Seed
	mu     sync.Mutex
	recent *simplelru.LRU[sessionKey, *session]
}

type sessionKey struct{ namespace, name string }

type session struct {
	used  time.Time
	tag   *tagging.Tag
	tried []attempt
}

type attempt struct {
	// task is a hash of the holder and the text.
	task  uint64
	agent string
}

// sessionContext is what a session knows that bears on one handoff.
type sessionContext struct {
	// tag is that of the task before, or nil.
	tag *tagging.Tag
	// tried lists the answers that this holder has had for this text.
	tried []string
}

func newSessions() *sessions {
	recent, _ := simplelru.NewLRU[sessionKey, *session](maxSessions, nil) // fails only for a size below 1
	return &sessions{seed: maphash.MakeSeed(), recent: recent}
}

func (s *sessions) task(h contract.Handoff) uint64 {
	return maphash.Comparable(s.seed, [2]string{h.From, strings.TrimSpace(h.Task.Text)})
}

// live returns the handoff's session, or nil. It needs the lock.
func (s *sessions) live(h contract.Handoff, now time.Time) *session {
	if found, ok := s.recent.Peek(sessionKey{h.Namespace, h.Session}); ok && now.Sub(found.used) < sessionIdle {
		return found
	}
	return nil
}

func (s *sessions) recall(h contract.Handoff, now time.Time) (past sessionContext) {
	if h.Session == "" {
		return past
	}
	task := s.task(h)
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.live(h, now); found != nil {
		past.tag = found.tag
		for _, a := range found.tried {
			if a.task == task {
				past.tried = append(past.tried, a.agent)
			}
		}
	}
	return past
}

func (s *sessions) note(h contract.Handoff, t tagging.Tag, agent string, now time.Time) {
	if h.Session == "" {
		return
	}
	latest := attempt{s.task(h), agent}
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.live(h, now)
	if found == nil {
		found = &session{}
	}
	if found.used, found.tag = now, &t; t.Guessed() {
		found.tag = nil
	}
	if !slices.Contains(found.tried, latest) {
		found.tried = append(found.tried[max(0, len(found.tried)+1-sessionAttempts):], latest)
	}
	s.recent.Add(sessionKey{h.Namespace, h.Session}, found)
}

// answered forgets who was tried in a session, since its user has had a reply. The
// same words are then a new message, and no loop.
func (s *sessions) answered(namespace, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.recent.Peek(sessionKey{namespace, name}); ok {
		found.tried = nil
	}
}

// forget drops what is known of a session.
func (s *sessions) forget(namespace, name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recent.Remove(sessionKey{namespace, name})
}
