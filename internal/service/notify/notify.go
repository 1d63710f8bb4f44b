// Package notify tells subscribers what the service decides and stores, and raises alerts.
package notify

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/history"
	"cadmas/internal/telemetry"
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

// Hub passes news on. It is safe for concurrent use.
type Hub struct {
	Metrics *telemetry.Metrics
	Log     *slog.Logger
	Now     func() time.Time

	mu   sync.RWMutex
	list []Subscriber
}

// Subscribe adds a subscriber.
func (h *Hub) Subscribe(sub Subscriber) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.list = append(slices.Clip(h.list), sub)
}

func (h *Hub) all() []Subscriber {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.list
}

// Decision tells of a new decision.
func (h *Hub) Decision(e *history.Entry) {
	for _, sub := range h.all() {
		if sub.Decision != nil {
			sub.Decision(e)
		}
	}
}

// Plan tells of a team's new plan.
func (h *Hub) Plan(p *history.Plan) {
	for _, sub := range h.all() {
		if sub.Plan != nil {
			sub.Plan(p)
		}
	}
}

// Outcome tells of a stored outcome.
func (h *Hub) Outcome(o Stored) {
	for _, sub := range h.all() {
		if sub.Outcome != nil {
			sub.Outcome(o)
		}
	}
}

// Alert tells the log, the metrics and subscribers.
func (h *Hub) Alert(ctx context.Context, a contract.Alert) {
	a.Time = h.Now().UTC()
	level := slog.LevelWarn
	if a.Kind == contract.AlertBetter {
		level = slog.LevelInfo
	}
	h.Log.Log(ctx, level, a.Message, "alert", a.Kind, "namespace", a.Namespace)
	h.Metrics.Alert(a)
	for _, sub := range h.all() {
		if sub.Alert != nil {
			sub.Alert(a)
		}
	}
}
