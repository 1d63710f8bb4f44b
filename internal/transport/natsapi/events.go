package natsapi

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"cadmas/internal/contract"
	"cadmas/internal/service/notify"
	"cadmas/internal/state/history"
)

// eventQueue bounds the events that wait for the connection.
const eventQueue = 4096

// Events publishes decisions, outcomes and alerts for whoever listens, at most once.
type Events struct {
	parts   Parts
	prefix  string
	queue   chan event
	dropped atomic.Int64
}

type event struct {
	kind string
	body any
}

// outcomeEvent is what an outcome meant for one agent in one cell.
type outcomeEvent struct {
	Namespace   string          `json:"namespace"`
	ID          string          `json:"id"`
	DecisionIDs []string        `json:"decision_ids,omitempty"`
	Score       *float64        `json:"score,omitempty"`
	Status      contract.Status `json:"status,omitempty"`
	Cost        *float64        `json:"cost,omitempty"`
	contract.Credit
}

// NewEvents starts to collect events. Run publishes them.
func NewEvents(prefix string, p Parts) *Events {
	e := &Events{parts: p, prefix: prefix + ".v1.events.", queue: make(chan event, eventQueue)}
	p.Service.Subscribe(notify.Subscriber{
		Decision: func(d *history.Entry) { e.add(event{"decisions", withoutText(d.Decision)}) },
		Alert:    func(a contract.Alert) { e.add(event{"alerts", a}) },
		Outcome: func(o notify.Stored) {
			e.add(event{"outcomes", outcomeEvent{o.Namespace, o.ID, o.Decisions, o.Score, o.Status, o.Cost, o.Credit}})
		},
	})
	p.Metrics.Counter("cadmas_nats_events_dropped_total", "Events that NATS could not take in time.", func() float64 {
		return float64(e.dropped.Load())
	})
	return e
}

// withoutText leaves out the user's words, which not every listener may read.
func withoutText(d contract.Decision) contract.Decision {
	if d.Triage != nil {
		d.Triage = new(*d.Triage)
		d.Triage.Words = nil
	}
	return d
}

func (e *Events) add(ev event) {
	select {
	case e.queue <- ev:
	default:
		e.dropped.Add(1)
	}
}

// Run publishes until ctx ends and the queue is empty.
func (e *Events) Run(ctx context.Context) {
	for ctx.Err() == nil || len(e.queue) > 0 {
		select {
		case <-ctx.Done():
		case ev := <-e.queue:
			data, err := json.Marshal(ev.body)
			if err != nil || e.parts.Conn.Publish(e.prefix+ev.kind, data) != nil {
				e.dropped.Add(1)
			}
		}
	}
}
