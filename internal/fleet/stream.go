package fleet

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	replicas = 3
	// readTimeout is how long readAll waits for each message.
	readTimeout = 10 * time.Second
	// heartbeat is how often an idle consumer shows that it is alive.
	heartbeat = 2 * time.Second
	// fewMessages is how many expired messages are worth overwriting one by one.
	fewMessages = 256
	// window is how many messages can be on their way to a sidecar, and
	// windowBytes how large they can be together.
	window      = 256
	windowBytes = 2 * maxMessageBytes
)

// These are the refusals that the client has no names for.
const (
	accountFull           jetstream.ErrorCode = 10002
	noPeers               jetstream.ErrorCode = 10005
	insufficientResources jetstream.ErrorCode = 10023
	noMemory              jetstream.ErrorCode = 10028
	messageTooLarge       jetstream.ErrorCode = 10054
	notClustered          jetstream.ErrorCode = 10074
	notStored             jetstream.ErrorCode = 10077
	maxBytesRequired      jetstream.ErrorCode = 10113
)

// errorCode returns 0 for an error that did not come from JetStream.
func errorCode(err error) jetstream.ErrorCode {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.ErrorCode
	}
	return 0
}

// ensure creates a stream or bucket if it is missing. One that exists is left
// as its operator made it.
func ensure[T any](missing error, open func() (T, error), create func(replicas int) (T, error)) (T, error) {
	found, err := open()
	if !errors.Is(err, missing) {
		return found, err
	}
	found, err = create(replicas)
	if errorCode(err) == notClustered {
		return create(1)
	}
	return found, err
}

func (f *Fleet) subject(kind string) string { return f.Prefix + ".fleet." + kind }

func (f *Fleet) openStream(ctx context.Context, name string, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Name, config.Subjects = f.Prefix+"_"+name, []string{f.subject(name + ".*")}
	stream, err := ensure(jetstream.ErrStreamNotFound,
		func() (jetstream.Stream, error) { return f.js.Stream(ctx, config.Name) },
		func(replicas int) (jetstream.Stream, error) {
			config.Replicas = replicas
			return f.js.CreateStream(ctx, config)
		})
	if err != nil {
		return nil, fmt.Errorf("open the stream %s: %w", config.Name, err)
	}
	return stream, nil
}

// claim picks one of the sidecars that ask for the same work, by the stream's own
// deduplication. If that one fails, it can ask again, and another can once the
// stream has forgotten the claim. last holds the latest that this sidecar won.
func (f *Fleet) claim(ctx context.Context, subject, work string, last *string) (won bool, _ error) {
	ack, err := f.js.Publish(ctx, f.subject(subject), nil, jetstream.WithMsgID(work))
	if err != nil || ack.Duplicate && work != *last {
		return false, err
	}
	*last = work
	return true, nil
}

// removeMessage may have the servers overwrite it too. Another sidecar may have removed it first.
func removeMessage(ctx context.Context, stream jetstream.Stream, seq uint64, overwrite bool) error {
	remove := stream.DeleteMsg
	if overwrite {
		remove = stream.SecureDeleteMsg
	}
	err := remove(ctx, seq)
	if err != nil {
		if _, failure := stream.GetMsg(ctx, seq); errors.Is(failure, jetstream.ErrMsgNotFound) {
			return nil
		}
	}
	return err
}

// messageLimit returns the most bytes that both the servers and a stream allow in a message.
func (f *Fleet) messageLimit(stream jetstream.Stream) int {
	limit := int(f.Broker.Conn.MaxPayload())
	if own := int(stream.CachedInfo().Config.MaxMsgSize); own > 0 {
		return min(limit, own)
	}
	return limit
}

// batchBytes leaves space for headers under that limit.
func (f *Fleet) batchBytes(stream jetstream.Stream) int {
	return min(messageBytes, f.messageLimit(stream)/2)
}

// cursor is the last message that was read from a stream. The time tells it from
// another that got its number after the stream lost it.
type cursor struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
}

// holds reports whether the stream is still the one that was read up to c.
func holds(ctx context.Context, stream jetstream.Stream, c cursor) (bool, error) {
	state := stream.CachedInfo().State
	if c.Seq > state.LastSeq || c.Seq < max(state.FirstSeq, 1) {
		return c.Seq <= state.LastSeq, nil
	}
	m, err := stream.GetMsg(ctx, c.Seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, nil
	}
	return err == nil && m.Time.Equal(c.Time), err
}

// delivery is a message, its place, and how many follow it.
type delivery struct {
	jetstream.Msg
	at      cursor
	pending uint64
}

// reader takes a stream's messages in order. The servers keep no state that
// matters: the cursor is on the sidecar's disk.
type reader struct {
	consumer jetstream.Consumer
	count    uint64
}

// newReader starts past a number, and reads every subject if filter is empty.
func newReader(ctx context.Context, stream jetstream.Stream, filter string, past uint64) (*reader, error) {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: past + 1, FilterSubject: filter, AckPolicy: jetstream.AckNonePolicy,
		Replicas: 1, MemoryStorage: true, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, fmt.Errorf("start to read the stream: %w", err)
	}
	return &reader{consumer: consumer}, nil
}

// accept fails unless m is the next message.
func (r *reader) accept(m jetstream.Msg) (delivery, error) {
	meta, err := m.Metadata()
	if r.count++; err != nil || meta.Sequence.Consumer != r.count {
		return delivery{}, errors.New("a message was lost on its way from the stream")
	}
	return delivery{m, cursor{meta.Sequence.Stream, meta.Timestamp}, meta.NumPending}, nil
}

// follow delivers in order the messages past a number, or ends the session.
func (s *session) follow(stream jetstream.Stream, past uint64) (<-chan delivery, error) {
	r, err := newReader(s.ctx, stream, "", past)
	if err != nil {
		return nil, err
	}
	deliveries := make(chan delivery, window)
	reading, err := r.consumer.Consume(func(m jetstream.Msg) {
		d, err := r.accept(m)
		if err != nil {
			s.fail(err)
		}
		if s.ctx.Err() != nil {
			return
		}
		select {
		case deliveries <- d:
		case <-s.ctx.Done():
		}
	}, jetstream.PullMaxMessagesWithBytesLimit(window, windowBytes), jetstream.PullHeartbeat(heartbeat),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { s.fail(fmt.Errorf("read the stream: %w", err)) }))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(s.ctx, reading.Stop)
	return deliveries, nil
}

// errDone ends readAll without an error.
var errDone = errors.New("the rest of the stream is of no interest")

// readAll visits in order the messages that a stream now has on some subjects.
// It ends at visit's first error, when ctx does, or when the stream falls silent.
func readAll(ctx context.Context, stream jetstream.Stream, filter string, visit func(delivery) error) error {
	r, err := newReader(ctx, stream, filter, 0)
	if err != nil {
		return err
	}
	info := r.consumer.CachedInfo()
	// An account can have a limit on consumers. If this fails, the servers delete it later.
	defer func() { _ = stream.DeleteConsumer(ctx, info.Name) }()
	messages, err := r.consumer.Messages(jetstream.PullMaxMessagesWithBytesLimit(window, windowBytes))
	if err != nil {
		return err
	}
	defer messages.Stop()
	defer context.AfterFunc(ctx, messages.Stop)()
	for left := info.NumPending; left > 0; {
		m, err := messages.Next(jetstream.NextMaxWait(readTimeout))
		if err != nil {
			return fmt.Errorf("read the stream: %w", err)
		}
		d, err := r.accept(m)
		if err != nil {
			return err
		}
		if err := visit(d); errors.Is(err, errDone) {
			break
		} else if err != nil {
			return err
		}
		left = min(left-1, d.pending)
	}
	return nil
}
