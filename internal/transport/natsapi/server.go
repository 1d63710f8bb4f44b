// Package natsapi answers requests over NATS. Like httpapi, it is a thin skin on
// the service.
package natsapi

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"cadmas/internal/broker"
	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/telemetry"
)

// drainTimeout is how long requests under way can hold up a shutdown.
const drainTimeout = 10 * time.Second

// operation answers the body of a request.
type operation func(ctx context.Context, body []byte) (any, error)

// operations are by the last token of their subjects, as of their HTTP routes.
func operations(s *service.Service) map[string]operation {
	return map[string]operation{
		"handoffs": withBody(s.Handoff),
		"outcomes": withBody(s.Outcome),
		"steps":    withBody(s.Steps),
		"reviews":  withBody(s.Review),
		"erasures": withBody(func(ctx context.Context, e contract.Erasure) (struct{}, error) {
			return struct{}{}, s.DeleteSession(ctx, e)
		}),
		"tasks": withBody(s.Delegate),
		"teams": withBody(s.PlanTeam),
	}
}

func withBody[Body, Answer any](call func(context.Context, Body) (Answer, error)) operation {
	return func(ctx context.Context, data []byte) (any, error) {
		var body Body
		if err := contract.Decode(data, &body); err != nil {
			return nil, err
		}
		return call(ctx, body)
	}
}

// Parts are what the subjects answer from.
type Parts struct {
	Conn    *nats.Conn
	Service *service.Service
	Metrics *telemetry.Metrics
	Log     *slog.Logger
}

// Serve joins the queue group. stop leaves it, and finishes the requests under way.
func Serve(s broker.Settings, p Parts) (stop func(), err error) {
	return serve(s, p, operations(p.Service))
}

func serve(s broker.Settings, p Parts, operations map[string]operation) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	endpoints := map[string]*endpoint{}
	for name, call := range operations {
		endpoints[name] = &endpoint{Parts: p, call: call, ctx: ctx, limit: int64(s.Concurrency), next: make(chan micro.Request)}
	}
	svc, err := micro.AddService(p.Conn, micro.Config{
		Name:        s.Prefix,
		Version:     "1.0.0", // of the subjects
		Description: "Decides which agent takes a task, and learns from outcomes",
		QueueGroup:  s.Prefix,
		// micro's own figures end where a request is passed to its goroutine.
		StatsHandler: func(e *micro.Endpoint) any {
			return map[string]int64{"under_way": endpoints[e.Name].underWay.Load(), "problems": endpoints[e.Name].problems.Load()}
		},
	})
	for name, e := range endpoints {
		if err == nil {
			err = svc.AddEndpoint(name, e, micro.WithEndpointSubject(s.Prefix+".v1."+name))
		}
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("serve over NATS: %w", err)
	}
	flush(p.Conn) // so that the sidecar answers as soon as it says that it serves
	return func() {
		defer cancel()
		defer time.AfterFunc(drainTimeout, cancel).Stop()
		_ = svc.Stop() // fails only if the connection is gone
		flush(p.Conn)
		for _, e := range endpoints {
			e.open.Lock() // for good
			close(e.next)
		}
	}, nil
}

func flush(conn *nats.Conn) {
	if conn.IsConnected() {
		_ = conn.FlushTimeout(2 * time.Second) // a slow server must not hold up HTTP
	}
}

// endpoint serves one subject. Each has its own limit, so that outcomes that
// wait for a disk or a judge never crowd out handoffs.
type endpoint struct {
	Parts
	call  operation
	ctx   context.Context
	limit int64
	next  chan micro.Request
	// open is held for reading by each request under way.
	open                     sync.RWMutex
	underWay, idle, problems atomic.Int64
}
