package job

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cadmas/core"
	"cadmas/internal/state/history"
)

const (
	maxOpen = 50_000
	// openFor is how long a decision's outcome is expected. A later one still counts.
	openFor = time.Hour
)

// bucket is a skill and context in a namespace.
type bucket struct {
	namespace, skill string
	context          core.Context
}

// Open counts the work that agents have been given and that has no
// outcome yet, so that a policy need not give an unproven agent all of a burst.
type Open struct {
	mu     sync.Mutex
	byID   *simplelru.LRU[string, openDecision]
	counts map[bucket]map[string]int
	// abandoned counts those that were forgotten while still open.
	abandoned int
}

type openDecision struct {
	bucket bucket
	agent  string
	since  time.Time
}

// NewOpen returns a count with no work in it.
func NewOpen() *Open {
	o := &Open{counts: map[bucket]map[string]int{}}
	o.byID, _ = simplelru.NewLRU(maxOpen, o.forget) // fails only for a size below 1
	return o
}

func (o *Open) forget(_ string, d openDecision) {
	agents := o.counts[d.bucket]
	if agents[d.agent]--; agents[d.agent] == 0 {
		delete(agents, d.agent)
	}
	if len(agents) == 0 {
		delete(o.counts, d.bucket)
	}
}

// Add opens a decision, and reports whether it awaits an outcome. That of a specialist
// seldom gets one, and would stop it from being explored in a pool.
func (o *Open) Add(e *history.Entry, context core.Context, now time.Time) bool {
	if e.NoOutcome || e.AmongSpecialists() || now.Sub(e.Time) >= openFor {
		return false
	}
	b, agent := bucket{e.Namespace, e.Skill, context}, e.Chosen()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byID.Remove(e.ID) // it may come twice
	if o.counts[b] == nil {
		o.counts[b] = map[string]int{}
	}
	o.counts[b][agent]++
	if evicted := o.byID.Add(e.ID, openDecision{b, agent, e.Time}); evicted {
		o.abandoned++
	}
	return true
}

// Close stops waiting for a decision's outcome.
func (o *Open) Close(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byID.Remove(id)
}

// Count fills in each candidate's open decisions.
func (o *Open) Count(namespace, skill string, context core.Context, candidates []core.Candidate, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.expire(now)
	agents := o.counts[bucket{namespace, skill, context}]
	for i := range candidates {
		candidates[i].Open = agents[candidates[i].Agent]
	}
}

// Totals returns how many decisions are open, and how many were forgotten while they were.
func (o *Open) Totals(now time.Time) (open, abandoned int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.expire(now)
	return o.byID.Len(), o.abandoned
}

func (o *Open) expire(now time.Time) {
	for {
		if _, oldest, ok := o.byID.GetOldest(); !ok || now.Sub(oldest.since) < openFor {
			return
		}
		o.byID.RemoveOldest()
		o.abandoned++
	}
}
