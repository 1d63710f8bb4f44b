package service

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"cadmas/core"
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

// openDecisions counts the work that agents have been given and that has no
// outcome yet, so that a policy need not give an unproven agent all of a burst.
type openDecisions struct {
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

func newOpenDecisions() *openDecisions {
	o := &openDecisions{counts: map[bucket]map[string]int{}}
	o.byID, _ = simplelru.NewLRU(maxOpen, o.forget) // fails only for a size below 1
	return o
}

func (o *openDecisions) forget(_ string, d openDecision) {
	agents := o.counts[d.bucket]
	if agents[d.agent]--; agents[d.agent] == 0 {
		delete(agents, d.agent)
	}
	if len(agents) == 0 {
		delete(o.counts, d.bucket)
	}
}

func (o *openDecisions) add(id string, b bucket, agent string, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.counts[b] == nil {
		o.counts[b] = map[string]int{}
	}
	o.counts[b][agent]++
	if evicted := o.byID.Add(id, openDecision{b, agent, now}); evicted {
		o.abandoned++
	}
}

func (o *openDecisions) close(id string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.byID.Remove(id)
}

// count fills in each candidate's open decisions.
func (o *openDecisions) count(b bucket, candidates []core.Candidate, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.expire(now)
	agents := o.counts[b]
	for i := range candidates {
		candidates[i].Open = agents[candidates[i].Agent]
	}
}

func (o *openDecisions) totals(now time.Time) (open, abandoned int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.expire(now)
	return o.byID.Len(), o.abandoned
}

func (o *openDecisions) expire(now time.Time) {
	for {
		if _, oldest, ok := o.byID.GetOldest(); !ok || now.Sub(oldest.since) < openFor {
			return
		}
		o.byID.RemoveOldest()
		o.abandoned++
	}
}
