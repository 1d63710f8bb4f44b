package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/internal/telemetry"
	"cadmas/plugins/sdk"
	"cadmas/plugins/sdk/wire"
)

// ErrNoVerdict wraps an error that the judge itself returned.
var ErrNoVerdict = errors.New("no verdict")

// endedError says that a call failed because the process is gone, which any of
// the calls under way may have caused.
type endedError struct{ error }

// ProcessEnded marks the error for callers that try such a call again.
func (endedError) ProcessEnded() {}

// Judge is a judge's process. It is safe for concurrent use.
type Judge struct{ supervisor *supervisor }

// StartJudge fails, with a [setting.Error], if the plugin does not start or
// rejects its settings. ctx bounds the start alone; Close ends the process.
func StartJudge(ctx context.Context, s Settings, log *slog.Logger) (*Judge, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if s.Plugin == "llm" {
		s.Plugin = llmJudge
	}
	v, err := supervise(ctx, s, pluginv1.Kind_KIND_JUDGE, log)
	if err != nil {
		return nil, err
	}
	return &Judge{v}, nil
}

// Judge returns a score from 0 to 1, unless the judge abstained. An error says
// nothing about the agent.
func (j *Judge) Judge(ctx context.Context, task sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	p, err := j.supervisor.running()
	if err != nil {
		return sdk.Verdict{}, j.supervisor.failed(endedError{err})
	}
	verdict, err := p.judge(ctx, j.supervisor.settings.judgeTimeout(), task, result)
	if err != nil {
		return sdk.Verdict{}, j.supervisor.failed(err)
	}
	j.supervisor.answered.Store(true)
	return verdict, nil
}

func (p *process) judge(ctx context.Context, timeout time.Duration, task sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	request, err := wire.JudgeRequest(task, result)
	if err != nil {
		return sdk.Verdict{}, err
	}
	request.Traceparent = telemetry.TraceParent(ctx)
	call, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	response, err := pluginv1.NewJudgeClient(p.Conn).Judge(call, request)
	switch {
	case ctx.Err() != nil:
		return sdk.Verdict{}, ctx.Err()
	case status.Code(err) == codes.DeadlineExceeded:
		err = fmt.Errorf("it gave no answer within %s", timeout)
		p.end(err)
		return sdk.Verdict{}, endedError{err}
	case status.Code(err) == codes.Unavailable, err != nil && p.life.Err() != nil:
		p.end(errExited)
		return sdk.Verdict{}, endedError{context.Cause(p.life)}
	case status.Code(err) == codes.Unimplemented:
		return sdk.Verdict{}, wire.Plain(err)
	case err != nil:
		return sdk.Verdict{}, fmt.Errorf("%w: %s", ErrNoVerdict, wire.Shorten(status.Convert(err).Message()))
	}
	return wire.ReadVerdict(response)
}

func (s Settings) judgeTimeout() time.Duration { return cmp.Or(s.Timeout, 5*time.Minute) }

// Healthy says whether the process is running.
func (j *Judge) Healthy() bool { return j.supervisor.healthy() }

// Close ends the process and waits until it is gone.
func (j *Judge) Close() error {
	j.supervisor.close()
	return nil
}
