package fleet

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"cadmas/internal/service"
	"cadmas/internal/service/notify"
	"cadmas/internal/service/pending"
	"cadmas/internal/state/history"
	"cadmas/internal/state/store"
)

const (
	// decisionsMaxAge is how long the stream keeps decisions. An older one that a
	// sidecar lacks is asked for when an outcome needs it.
	decisionsMaxAge = time.Hour
	// decisionsMaxBytes bounds the memory that they take on the servers.
	decisionsMaxBytes = 64 << 20
	// queueBytes bounds the decisions that wait for the stream.
	queueBytes = 16 << 20
	// decisionsCursorKey holds, among the decisions, how far their stream has been read.
	decisionsCursorKey = "fleet/cursor"

	// wantedSubject takes a list of decisions, and whoever has one answers with it.
	wantedSubject = "wanted"
	askInterval   = time.Second
	maxAsked      = 256
)

// decisionQueue holds the sidecar's decisions and plans until they are sent, as lines of JSON.
type decisionQueue struct {
	// subject ends in a name for this process, which knows its own decisions.
	subject string
	posted  chan struct{}

	mu      sync.Mutex
	lines   []byte
	dropped int
}

func newDecisionQueue(svc *service.Service) *decisionQueue {
	q := &decisionQueue{subject: "decisions." + rand.Text()[:12], posted: make(chan struct{}, 1)}
	svc.Subscribe(notify.Subscriber{
		Decision: func(d *history.Entry) {
			if !d.FromSteps { // each sidecar makes those itself
				q.add(service.SharedDecision{Decision: d})
			}
		},
		Plan: func(p *history.Plan) { q.add(service.SharedDecision{Plan: p}) },
	})
	return q
}

func (q *decisionQueue) add(shared service.SharedDecision) {
	line, err := json.Marshal(shared)
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil || len(q.lines)+len(line) > queueBytes {
		q.dropped++
		return
	}
	q.lines = append(append(q.lines, line...), '\n')
	trySend(q.posted, struct{}{})
}

// first returns the lines that fit in limit bytes, or else one. They stay queued.
func (q *decisionQueue) first(limit int) []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	end := bytes.LastIndexByte(q.lines[:min(limit, len(q.lines))], '\n')
	return q.lines[:max(end, bytes.IndexByte(q.lines, '\n'))+1]
}

func (q *decisionQueue) remove(first []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lines = q.lines[len(first):]
}

func (q *decisionQueue) idle() bool { return len(q.first(0)) == 0 }

func (q *decisionQueue) droppedCount() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped
}

// openDecisions asks for a stream in memory if the servers allow one, since the
// text of a message that expires stays in their files.
func (f *Fleet) openDecisions(ctx context.Context) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{Description: "Recent decisions", MaxAge: decisionsMaxAge, MaxBytes: decisionsMaxBytes, Storage: jetstream.MemoryStorage}
	stream, err := f.openStream(ctx, "decisions", config)
	if code := errorCode(err); code == noMemory || code == noPeers && strings.Contains(err.Error(), "insufficient") {
		config.Storage = jetstream.FileStorage
		return f.openStream(ctx, "decisions", config)
	}
	return stream, err
}

// exchangeDecisions spreads decisions, so that any sidecar can take their outcomes.
func (f *Fleet) exchangeDecisions(s *session) error {
	stream, err := f.openDecisions(s.ctx)
	if err != nil {
		return err
	}
	var at cursor
	data, _ := f.History.Get(decisionsCursorKey)
	if info := stream.CachedInfo(); json.Unmarshal(data, &at) != nil || at.Time.Before(info.Created) || at.Seq > info.State.LastSeq {
		at = cursor{}
	} else if m, err := stream.GetMsg(s.ctx, at.Seq); err == nil && !m.Time.Equal(at.Time) {
		at = cursor{} // the servers have restarted
	}
	deliveries, err := s.follow(stream, at.Seq)
	if err != nil {
		return err
	}
	s.start(func() error { return f.sendDecisions(s, f.batchBytes(stream)) })
	s.start(func() error { return f.ask(s) })
	for f.status.recover(decisionsPart); ; {
		select {
		case <-s.ctx.Done():
			return nil
		case d := <-deliveries:
			if d.Subject() != f.subject(f.decisions.subject) && f.remember(d.Data()) {
				if err := removeMessage(s.ctx, stream, d.at.Seq, true); err != nil {
					f.Log.Warn("a late copy of an erased decision stays in the stream until it expires", "error", explain(err))
				}
			}
			data, _ := json.Marshal(d.at) // it is a number and a time
			if err := f.History.Write([]store.Change{{Key: decisionsCursorKey, Value: data}}); err != nil {
				return err
			}
		}
	}
}

func (f *Fleet) sendDecisions(s *session, batchBytes int) error {
	for {
		if lines := f.decisions.first(batchBytes); len(lines) > 0 {
			_, err := f.js.Publish(s.ctx, f.subject(f.decisions.subject), s2.Encode(nil, lines))
			if errors.Is(err, nats.ErrMaxPayload) || errorCode(err) == messageTooLarge {
				f.Log.Warn("a decision is too large for NATS, so only this sidecar can take its outcome", "error", explain(err))
			} else if err != nil {
				return fmt.Errorf("send decisions: %w", err)
			}
			f.decisions.remove(lines)
			continue
		}
		select {
		case <-s.ctx.Done():
			return nil
		case <-f.decisions.posted:
		}
	}
}

// remember takes in a message, and reports whether it has a late copy of an erased decision.
func (f *Fleet) remember(packed []byte) (erased bool) {
	all, err := unpack(packed)
	for _, shared := range all {
		if f.member.IsErased(shared) {
			f.member.Discard(shared)
			erased = true
		} else {
			err = cmp.Or(f.member.Remember(shared), err)
		}
	}
	if err != nil {
		f.Log.Warn("passing over a message that holds no decisions", "error", err)
	}
	return erased
}

// unpack returns a message's decisions, up to the first error.
func unpack(packed []byte) (all []service.SharedDecision, err error) {
	if size, _ := s2.DecodedLen(packed); size > queueBytes {
		return nil, s2.ErrTooLarge
	}
	lines, err := s2.Decode(nil, packed)
	for line := range bytes.Lines(lines) {
		var shared service.SharedDecision
		if err := json.Unmarshal(line, &shared); err != nil {
			return all, err
		}
		all = append(all, shared)
	}
	return all, err
}

// ask fetches the decisions that outcomes still wait for, and answers others who
// ask. The stream misses those that a crash or a full queue kept from it.
func (f *Fleet) ask(s *session) error {
	conn, wanted, found := f.Broker.Conn, f.subject(wantedSubject), f.subject("found."+f.decisions.subject)
	for subject, handle := range map[string]nats.MsgHandler{
		wanted: func(m *nats.Msg) {
			if m.Reply != found {
				f.answer(m)
			}
		},
		found: func(m *nats.Msg) { f.remember(m.Data) },
	} {
		sub, err := conn.Subscribe(subject, handle)
		if err != nil {
			return err
		}
		// Its handler uses the stores, which close soon after the session.
		closed := make(chan struct{})
		sub.SetClosedHandler(func(string) { close(closed) })
		defer func() { _ = sub.Unsubscribe(); <-closed }()
	}
	for tick := time.Tick(askInterval); ; {
		select {
		case <-s.ctx.Done():
			return nil
		case <-tick:
		}
		for refs := range slices.Chunk(f.member.Pending.Overdue(maxAsked), maxAsked) {
			data, _ := json.Marshal(refs) // they are strings
			if err := conn.PublishRequest(wanted, found, data); err != nil {
				return err
			}
		}
	}
}

func (f *Fleet) answer(m *nats.Msg) {
	var refs []pending.Ref
	_ = json.Unmarshal(m.Data, &refs) // what is no list asks for nothing
	for _, ref := range refs[:min(len(refs), maxAsked)] {
		if shared, found := f.member.Recall(ref); found {
			line, _ := json.Marshal(shared)     // it was read from JSON
			_ = m.Respond(s2.Encode(nil, line)) // it will be asked for again
		}
	}
}
