package natsapi

import (
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// callEvery is how often a sidecar that learns alone calls out to its queue group.
const callEvery = 10 * time.Second

var errSplit = errors.New("several sidecars share this NATS queue group and not all have --fleet, so outcomes reach sidecars " +
	"that do not know their decisions; start all with --fleet, or give each its own nats.prefix")

// Group notices when the queue group spreads requests over sidecars that do not
// learn as one. Only those outside a fleet call out, so a fleet pays nothing.
type Group struct {
	parts       Parts
	subject, id string
	fleet       bool
	heard       atomic.Int64 // Unix seconds
}

// NewGroup returns a group for Run to watch.
func NewGroup(prefix string, fleet bool, p Parts) *Group {
	return &Group{parts: p, subject: prefix + ".group.", id: rand.Text(), fleet: fleet}
}

// Run calls and answers until ctx ends.
func (g *Group) Run(ctx context.Context) {
	conn, calls, answers := g.parts.Conn, g.subject+"calls", g.subject+g.id
	for _, subject := range []string{calls, answers} {
		if sub, err := conn.Subscribe(subject, g.hear); err == nil {
			defer func() { _ = sub.Unsubscribe() }()
		}
	}
	for tick := time.Tick(callEvery); ; {
		if !g.fleet && conn.IsConnected() {
			_ = conn.PublishRequest(calls, answers, []byte(g.id)) // there will be another
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

func (g *Group) hear(m *nats.Msg) {
	if len(m.Data) == 0 || string(m.Data) == g.id {
		return
	}
	if g.Err() == nil {
		g.parts.Log.Warn(errSplit.Error())
	}
	g.heard.Store(time.Now().Unix())
	_ = m.Respond([]byte(g.id)) // an answer has no inbox, which ends the exchange
}

// Err says whether such a sidecar has been heard lately.
func (g *Group) Err() error {
	if time.Since(time.Unix(g.heard.Load(), 0)) < 3*callEvery {
		return errSplit
	}
	return nil
}
