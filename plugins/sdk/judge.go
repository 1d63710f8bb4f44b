package sdk

import (
	"context"
	"math"

	pluginv1 "cadmas/api/plugin/v1"
)

type judgeServer struct {
	pluginv1.UnimplementedJudgeServer
	judge Judge
}

func (s *judgeServer) Judge(ctx context.Context, request *pluginv1.JudgeRequest) (*pluginv1.JudgeResponse, error) {
	result := Result{Text: request.GetText(), Files: request.GetFiles()}
	for _, m := range request.GetTranscript() {
		result.Transcript = append(result.Transcript, Message{Role: m.GetRole(), Name: m.GetName(), Content: m.GetContent()})
	}
	verdict, err := call(ctx, request.GetTraceparent(), request.GetTask(), func(ctx context.Context, task Task) (Verdict, error) {
		return s.judge.Judge(ctx, task, result)
	})
	if verdict.Abstained {
		verdict.Score = math.NaN()
	}
	return &pluginv1.JudgeResponse{
		Score:     verdict.Score,
		Detail:    wireText(verdict.Detail),
		Cost:      verdict.Cost,
		AtFault:   wireText(verdict.AtFault),
		Abstained: verdict.Abstained,
	}, err
}
