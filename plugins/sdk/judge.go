package sdk

import (
	"context"

	pluginv1 "cadmas/api/plugin/v1"
)

type judgeServer struct {
	pluginv1.UnimplementedJudgeServer
	judge Judge
}

func (s *judgeServer) Judge(ctx context.Context, request *pluginv1.JudgeRequest) (*pluginv1.JudgeResponse, error) {
	verdict, err := call(ctx, request.GetTraceparent(), request.GetTask(), func(ctx context.Context, task Task) (Verdict, error) {
		return s.judge.Judge(ctx, task, Result{Text: request.GetText(), Files: request.GetFiles()})
	})
	return &pluginv1.JudgeResponse{Score: verdict.Score, Detail: wireText(verdict.Detail)}, err
}
