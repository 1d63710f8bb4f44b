// Package route decides who takes a task: one of a pool, a specialist, the next
// attempt or a team. It never waits for a write.
package route

import (
	"cmp"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"cadmas/internal/service/belief"
	"cadmas/internal/service/job"
	"cadmas/internal/service/lock"
	"cadmas/internal/service/notify"
	"cadmas/internal/service/privacy"
	"cadmas/internal/service/rollout"
	"cadmas/internal/service/spans"
	"cadmas/internal/service/tagging"
	"cadmas/internal/service/watch"
	"cadmas/internal/team/planner"
	"cadmas/internal/telemetry"
)

// Parts are what a router works with.
type Parts struct {
	Jobs    job.Index
	Watcher *watch.Watcher
	Tagger  tagging.Tagger
	Beliefs belief.Model
	Planner *planner.Planner
	Rollout *rollout.Rollout
	Privacy privacy.Filter
	Spans   spans.Tracer
	Hub     *notify.Hub
	Metrics *telemetry.Metrics
	Log     *slog.Logger
	Now     func() time.Time

	// SuccessValue and MinConfidence are the settings of those names.
	SuccessValue, MinConfidence float64
	// Judged says that there are judges, who may need a task's whole text.
	Judged bool
}

// Router is safe for concurrent use. It takes valid requests that name their namespace.
type Router struct {
	Parts
	rng      *rand.Rand
	ids      decisionIDs
	sessions *sessions
	locks    lock.Table
}

// New returns a router whose random choices repeat with the seed, unless that is zero.
func New(parts Parts, seed uint64) *Router {
	rng := rand.New(&sharedSource{pcg: rand.NewPCG(cmp.Or(seed, rand.Uint64()), 0)})
	return &Router{Parts: parts, rng: rng, sessions: newSessions()}
}

// Replied notes that a session's user has had a reply.
func (r *Router) Replied(namespace, session string) { r.sessions.answered(namespace, session) }

// Forget drops what memory holds of a session.
func (r *Router) Forget(namespace, session string) { r.sessions.forget(namespace, session) }

// sharedSource lets goroutines share one seeded generator.
type sharedSource struct {
	mu  sync.Mutex
	pcg *rand.PCG
}

func (s *sharedSource) Uint64() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pcg.Uint64()
}
