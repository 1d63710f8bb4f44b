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
	// notClustered is the error of a single server that is asked for replicas.
	notClustered jetstream.ErrorCode = 10074
	// heartbeat is how often an idle consumer shows that it is alive.
	heartbeat = 2 * time.Second
	// window is how many messages can be on their way to a sidecar.
	window = 256
)

// ensure creates a stream or bucket if it is missing. One that exists is left
// as its operator made it.
func ensure[T any](missing error, open func() (T, error), create func(replicas int) (T, error)) (T, error) {
	found, err := open()
	if !errors.Is(err, missing) {
		return found, err
	}
	found, err = create(replicas)
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == notClustered {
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

// follow delivers in order the messages past a number, or ends the session. The
// servers keep no state that matters: the cursor is on the sidecar's disk.
func (s *session) follow(stream jetstream.Stream, past uint64) (<-chan delivery, error) {
	consumer, err := stream.CreateConsumer(s.ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: past + 1, AckPolicy: jetstream.AckNonePolicy,
		Replicas: 1, MemoryStorage: true, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, fmt.Errorf("start to read the stream: %w", err)
	}
	deliveries, count := make(chan delivery, window), uint64(0)
	reading, err := consumer.Consume(func(m jetstream.Msg) {
		meta, err := m.Metadata()
		if err != nil || meta.Sequence.Consumer != count+1 {
			s.fail(errors.New("a message was lost on its way from the stream"))
			return
		}
		count++
		select {
		case deliveries <- delivery{m, cursor{meta.Sequence.Stream, meta.Timestamp}, meta.NumPending}:
		case <-s.ctx.Done():
		}
	}, jetstream.PullMaxMessagesWithBytesLimit(window, 32*messageBytes), jetstream.PullHeartbeat(heartbeat),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { s.fail(fmt.Errorf("read the stream: %w", err)) }))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(s.ctx, reading.Stop)
	return deliveries, nil
}
