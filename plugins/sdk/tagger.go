package sdk

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pluginv1 "cadmas/api/plugin/v1"
)

const maxAnswersInBatch = 256

type taggerServer struct {
	pluginv1.UnimplementedTaggerServer
	tagger Tagger
}

func (s *taggerServer) Tag(stream pluginv1.Tagger_TagServer) error {
	ctx, cancel := context.WithCancelCause(stream.Context())
	defer cancel(nil)
	answers := make(chan *pluginv1.TagAnswer, maxAnswersInBatch)
	go func() { cancel(s.receive(ctx, stream, answers)) }()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case first := <-answers:
			batch := []*pluginv1.TagAnswer{first}
			for range len(answers) {
				batch = append(batch, <-answers)
			}
			if err := stream.Send(&pluginv1.TagResponse{Answers: batch}); err != nil {
				return err
			}
		}
	}
}

// receive gives each call a goroutine, so that a slow one delays no other. The
// sidecar bounds how many are open.
func (s *taggerServer) receive(ctx context.Context, stream pluginv1.Tagger_TagServer, answers chan<- *pluginv1.TagAnswer) error {
	for {
		request, err := stream.Recv()
		if err != nil {
			return err
		}
		for _, c := range request.GetCalls() {
			go func() {
				select {
				case answers <- s.answer(ctx, c):
				case <-ctx.Done():
				}
			}()
		}
	}
}

func (s *taggerServer) answer(ctx context.Context, c *pluginv1.TagCall) *pluginv1.TagAnswer {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.GetTimeoutMs())*time.Millisecond)
	defer cancel()
	tag, err := call(ctx, c.GetTraceparent(), c.GetTask(), s.tagger.Tag)
	if err != nil {
		return &pluginv1.TagAnswer{Id: c.GetId(), Error: cmp.Or(wireText(err.Error()), "failed")}
	}
	return &pluginv1.TagAnswer{Id: c.GetId(), Tag: wireTag(tag)}
}

func (s *taggerServer) Decompose(ctx context.Context, request *pluginv1.DecomposeRequest) (*pluginv1.DecomposeResponse, error) {
	decomposer, ok := s.tagger.(Decomposer)
	if !ok {
		return nil, status.Error(codes.Unimplemented, "this tagger does not decompose")
	}
	subtasks, err := call(ctx, request.GetTraceparent(), request.GetTask(), decomposer.Decompose)
	response := new(pluginv1.DecomposeResponse)
	for _, subtask := range subtasks {
		response.Subtasks = append(response.Subtasks, &pluginv1.Subtask{Text: wireText(subtask.Text), Tag: wireTag(subtask.Tag)})
	}
	return response, err
}

func wireTag(tag Tag) *pluginv1.Tag {
	wire := &pluginv1.Tag{
		Skill:      wireText(tag.Skill),
		Context:    make(map[string]string, len(tag.Context)),
		Confidence: tag.Confidence,
		Rules:      make([]string, len(tag.Rules)),
	}
	for label, value := range tag.Context {
		wire.Context[wireText(label)] = wireText(value)
	}
	for i, rule := range tag.Rules {
		wire.Rules[i] = wireText(rule)
	}
	return wire
}
