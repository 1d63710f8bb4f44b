package service

import (
	"slices"
	"sync"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
)

// Subscriber is told what this sidecar decides and stores. Each function may be
// nil, must not wait, and must not change what it is given.
type Subscriber struct {
	Decision func(*history.Entry)
	Plan     func(*history.Plan)
	Outcome  func(Stored)
	Alert    func(contract.Alert)
}

// Stored is an outcome for one agent in one cell.
type Stored struct {
	Namespace string
	event.Outcome
	Credit contract.Credit
}

// Subscribe adds a subscriber.
func (s *Service) Subscribe(sub Subscriber) {
	s.subscribers.mu.Lock()
	defer s.subscribers.mu.Unlock()
	s.subscribers.list = append(slices.Clip(s.subscribers.list), sub)
}

type subscribers struct {
	mu   sync.RWMutex
	list []Subscriber
}

func (ss *subscribers) all() []Subscriber {
	ss.mu.RLock()
	defer ss.mu.RUnlock()
	return ss.list
}

func (ss *subscribers) decision(e *history.Entry) {
	for _, sub := range ss.all() {
		if sub.Decision != nil {
			sub.Decision(e)
		}
	}
}

func (ss *subscribers) plan(p *history.Plan) {
	for _, sub := range ss.all() {
		if sub.Plan != nil {
			sub.Plan(p)
		}
	}
}

func (ss *subscribers) outcome(namespace string, c *credit) {
	ss.stored(Stored{namespace, c.Outcome, c.summary()})
}

func (ss *subscribers) stored(o Stored) {
	for _, sub := range ss.all() {
		if sub.Outcome != nil {
			sub.Outcome(o)
		}
	}
}

func (ss *subscribers) alert(a contract.Alert) {
	for _, sub := range ss.all() {
		if sub.Alert != nil {
			sub.Alert(a)
		}
	}
}
