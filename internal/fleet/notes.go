package fleet

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"cadmas/internal/service"
	"cadmas/internal/service/pending"
	"cadmas/internal/state/history"
	"cadmas/internal/state/store"
)

const (
	// notesAge is how long the stream keeps decisions. An older one that a
	// sidecar lacks is asked for when an outcome needs it.
	notesAge = time.Hour
	// queueBytes bounds the decisions that wait for the stream.
	queueBytes = 16 << 20
	// notesCursorKey holds, among the decisions, how far their stream has been read.
	notesCursorKey = "fleet/cursor"

	// wantedSubject takes a list of decisions, and whoever has one answers with it.
	wantedSubject = "wanted"
	askEvery      = time.Second
	askFor        = 256
)

// notes queues the sidecar's decisions and plans, as lines of JSON.
type notes struct {
	// subject ends in a name for this process, which knows its own decisions.
	subject string
	posted  chan struct{}

	mu      sync.Mutex
	lines   []byte
	dropped int
}

func newNotes(svc *service.Service) *notes {
	n := &notes{subject: "decisions." + rand.Text()[:12], posted: make(chan struct{}, 1)}
	svc.Subscribe(service.Subscriber{
		Decision: func(d *history.Entry) { n.add(service.SharedDecision{Decision: d}) },
		Plan:     func(p *history.Plan) { n.add(service.SharedDecision{Plan: p}) },
	})
	return n
}

func (n *notes) add(note service.SharedDecision) {
	line, err := json.Marshal(note)
	n.mu.Lock()
	defer n.mu.Unlock()
	if err != nil || len(n.lines)+len(line) > queueBytes {
		n.dropped++
		return
	}
	n.lines = append(append(n.lines, line...), '\n')
	select {
	case n.posted <- struct{}{}:
	default:
	}
}

// first returns the lines that fit in limit bytes, or else one. They stay queued.
func (n *notes) first(limit int) []byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	end := bytes.LastIndexByte(n.lines[:min(limit, len(n.lines))], '\n')
	return n.lines[:max(end, bytes.IndexByte(n.lines, '\n'))+1]
}

func (n *notes) remove(first []byte) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lines = n.lines[len(first):]
}

func (n *notes) idle() bool { return len(n.first(0)) == 0 }

func (n *notes) lost() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.dropped
}

// exchangeNotes spreads decisions, so that any sidecar can take their outcomes.
func (f *Fleet) exchangeNotes(s *session) error {
	stream, err := f.openStream(s.ctx, "decisions", jetstream.StreamConfig{Description: "Recent decisions", MaxAge: notesAge})
	if err != nil {
		return err
	}
	var at cursor
	if data, _ := f.History.Get(notesCursorKey); json.Unmarshal(data, &at) == nil {
		if intact, err := holds(s.ctx, stream, at); err != nil {
			return err
		} else if !intact {
			at = cursor{}
		}
	}
	deliveries, err := s.follow(stream, at.Seq)
	if err != nil {
		return err
	}
	s.start(func() error { return f.sendNotes(s) })
	s.start(func() error { return f.ask(s) })
	for f.status.mend(decisionsPart); ; {
		select {
		case <-s.ctx.Done():
			return nil
		case d := <-deliveries:
			if d.Subject() != f.subject(f.notes.subject) {
				f.remember(d.Data())
			}
			data, _ := json.Marshal(d.at) // it is a number and a time
			if err := f.History.Write([]store.Change{{Key: notesCursorKey, Value: data}}); err != nil {
				return err
			}
		}
	}
}

func (f *Fleet) sendNotes(s *session) error {
	for {
		if lines := f.notes.first(f.parcelBytes()); len(lines) > 0 {
			_, err := f.js.Publish(s.ctx, f.subject(f.notes.subject), s2.Encode(nil, lines))
			if errors.Is(err, nats.ErrMaxPayload) {
				f.Log.Warn("a decision is too large for NATS, so only this sidecar can take its outcome", "error", explain(err))
			} else if err != nil {
				return fmt.Errorf("send decisions: %w", err)
			}
			f.notes.remove(lines)
			continue
		}
		select {
		case <-s.ctx.Done():
			return nil
		case <-f.notes.posted:
		}
	}
}

func (f *Fleet) remember(packed []byte) {
	size, err := s2.DecodedLen(packed)
	var lines []byte
	if size > queueBytes {
		err = s2.ErrTooLarge
	} else if err == nil {
		lines, err = s2.Decode(nil, packed)
	}
	for line := range bytes.Lines(lines) {
		var note service.SharedDecision
		if err = json.Unmarshal(line, &note); err == nil {
			err = f.member.Remember(note)
		}
		if err != nil {
			break
		}
	}
	if err != nil {
		f.Log.Warn("passing over a message that holds no decisions", "error", err)
	}
}

// ask fetches the decisions that outcomes still wait for, and answers others who
// ask. The stream misses those that a crash or a full queue kept from it.
func (f *Fleet) ask(s *session) error {
	conn, wanted, found := f.Broker.Conn, f.subject(wantedSubject), f.subject("found."+f.notes.subject)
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
	for tick := time.Tick(askEvery); ; {
		select {
		case <-s.ctx.Done():
			return nil
		case <-tick:
		}
		for refs := range slices.Chunk(f.member.Pending.Overdue(askFor), askFor) {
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
	for _, ref := range refs[:min(len(refs), askFor)] {
		if note, found := f.member.Recall(ref); found {
			line, _ := json.Marshal(note)       // it was read from JSON
			_ = m.Respond(s2.Encode(nil, line)) // it will be asked for again
		}
	}
}
