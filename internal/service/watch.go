package service

import (
	"slices"
	"sync"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

// Watcher is told what this sidecar decides and stores. Each function may be
// nil, must not wait, and must not change what it is given.
type Watcher struct {
	Decision func(*history.Entry)
	Plan     func(*history.Plan)
	Outcome  func(Stored)
}

// Stored is an outcome for one agent in one cell.
type Stored struct {
	Namespace string
	event.Outcome
	Credit contract.Credit
}

// Watch adds a watcher.
func (s *Service) Watch(w Watcher) {
	s.watchers.mu.Lock()
	defer s.watchers.mu.Unlock()
	s.watchers.list = append(slices.Clip(s.watchers.list), w)
}

type watchers struct {
	mu   sync.RWMutex
	list []Watcher
}

func (ws *watchers) all() []Watcher {
	ws.mu.RLock()
	defer ws.mu.RUnlock()
	return ws.list
}

func (ws *watchers) decision(e *history.Entry) {
	for _, w := range ws.all() {
		if w.Decision != nil {
			w.Decision(e)
		}
	}
}

func (ws *watchers) plan(p *history.Plan) {
	for _, w := range ws.all() {
		if w.Plan != nil {
			w.Plan(p)
		}
	}
}

func (ws *watchers) outcome(namespace string, c *credit) {
	for _, w := range ws.all() {
		if w.Outcome != nil {
			w.Outcome(Stored{namespace, c.Outcome, c.summary()})
		}
	}
}
