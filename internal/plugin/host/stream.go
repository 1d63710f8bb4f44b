package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/internal/telemetry"
	"cadmas/plugins/sdk/wire"
)

const (
	maxOpenCalls  = 4096
	maxBatchBytes = 1 << 20
)

var errBusy = fmt.Errorf("%d calls are already waiting", maxOpenCalls)

// tagStream carries all calls to a tagger over one gRPC stream. Calls that
// arrive while a batch is being sent form the next, so none waits for company.
type tagStream struct {
	process *process
	timeout time.Duration
	outbox  chan *pluginv1.TagCall

	mu       sync.Mutex
	lastID   uint64
	waiting  map[uint64]chan *pluginv1.TagAnswer
	answered uint64 // calls answered in time
}

func openTagStream(p *process, timeout time.Duration) (*tagStream, error) {
	stream, err := pluginv1.NewTaggerClient(p.Conn).Tag(p.life)
	if err != nil {
		return nil, err
	}
	s := &tagStream{
		process: p,
		timeout: timeout,
		outbox:  make(chan *pluginv1.TagCall, maxOpenCalls),
		waiting: make(map[uint64]chan *pluginv1.TagAnswer),
	}
	go s.send(stream)
	go s.receive(stream)
	return s, nil
}

func (s *tagStream) call(ctx context.Context, task *pluginv1.Task) (*pluginv1.Tag, error) {
	reply := make(chan *pluginv1.TagAnswer, 1)
	s.mu.Lock()
	if len(s.waiting) >= maxOpenCalls {
		s.mu.Unlock()
		return nil, errBusy
	}
	s.lastID++
	id, answered := s.lastID, s.answered
	s.waiting[id] = reply
	s.mu.Unlock()

	// The timer outlives a caller who gives up, or impatient callers would
	// never find out that the plugin hangs.
	timer := time.AfterFunc(s.timeout, func() { s.expire(id, answered) })
	select {
	case s.outbox <- &pluginv1.TagCall{Id: id, Task: task, TimeoutMs: uint32(s.timeout.Milliseconds()) + 1, Traceparent: telemetry.TraceParent(ctx)}:
	default:
		return nil, errBusy
	}
	select {
	case answer := <-reply:
		timer.Stop()
		if answer.GetError() != "" {
			return nil, errors.New(wire.FirstLine(answer.GetError()))
		}
		return answer.GetTag(), nil
	case <-s.process.life.Done():
		return nil, context.Cause(s.process.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// expire fails a call that is still waiting. If no other call was answered in
// all that time, the plugin hangs and is ended.
func (s *tagStream) expire(id, answeredBefore uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	reply, ok := s.waiting[id]
	if !ok {
		return
	}
	delete(s.waiting, id)
	late := fmt.Errorf("it gave no answer within %s", s.timeout)
	if s.answered == answeredBefore {
		s.process.end(late)
	}
	reply <- &pluginv1.TagAnswer{Error: late.Error()}
}

func (s *tagStream) send(stream pluginv1.Tagger_TagClient) {
	for {
		select {
		case <-s.process.life.Done():
			return
		case first := <-s.outbox:
			batch := []*pluginv1.TagCall{first}
			for size := callBytes(first); size < maxBatchBytes && len(s.outbox) > 0; {
				next := <-s.outbox
				batch = append(batch, next)
				size += callBytes(next)
			}
			if stream.Send(&pluginv1.TagRequest{Calls: batch}) != nil {
				return // receive learns the cause
			}
		}
	}
}

func callBytes(c *pluginv1.TagCall) int {
	return len(c.GetTask().GetText()) + len(c.GetTask().GetMetadataJson())
}

func (s *tagStream) receive(stream pluginv1.Tagger_TagClient) {
	for {
		response, err := stream.Recv()
		if err != nil {
			s.process.end(fmt.Errorf("its stream ended: %w", wire.Plain(err)))
			return
		}
		s.mu.Lock()
		for _, answer := range response.GetAnswers() {
			if reply, ok := s.waiting[answer.GetId()]; ok {
				delete(s.waiting, answer.GetId())
				s.answered++
				reply <- answer
			}
		}
		s.mu.Unlock()
	}
}
