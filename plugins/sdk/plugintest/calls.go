package plugintest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/plugins/sdk"
)

const tagTimeout = time.Minute

// Tagger calls a tagger's process. An answer that the sidecar would refuse as
// breaking the protocol is an error.
type Tagger struct{ client pluginv1.TaggerClient }

// StartTagger starts the plugin with config as its `config` section. It returns
// an error if the plugin rejects that.
func StartTagger(t testing.TB, config map[string]any) (*Tagger, error) {
	t.Helper()
	conn, err := start(t, pluginv1.Kind_KIND_TAGGER, config)
	if err != nil {
		return nil, err
	}
	return &Tagger{pluginv1.NewTaggerClient(conn)}, nil
}

// Tag implements [sdk.Tagger].
func (t *Tagger) Tag(ctx context.Context, task sdk.Task) (sdk.Tag, error) {
	wire, err := wireTask(task)
	if err != nil {
		return sdk.Tag{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, tagTimeout)
	defer cancel()
	stream, err := t.client.Tag(ctx)
	if err != nil {
		return sdk.Tag{}, plain(err)
	}
	call := &pluginv1.TagCall{Id: 1, Task: wire, TimeoutMs: uint32(tagTimeout.Milliseconds())}
	if err := stream.Send(&pluginv1.TagRequest{Calls: []*pluginv1.TagCall{call}}); err != nil {
		return sdk.Tag{}, plain(err)
	}
	response, err := stream.Recv()
	if err != nil {
		return sdk.Tag{}, plain(err)
	}
	answer := response.GetAnswers()[0]
	switch tag := readTag(answer.GetTag()); {
	case answer.GetError() != "":
		return sdk.Tag{}, errors.New(answer.GetError())
	case strings.TrimSpace(tag.Skill) == "" || !isFraction(tag.Confidence):
		return sdk.Tag{}, fmt.Errorf("the tag %+v needs a skill, and a confidence from 0 to 1", tag)
	default:
		return tag, nil
	}
}

// Decompose implements [sdk.Decomposer].
func (t *Tagger) Decompose(ctx context.Context, task sdk.Task) ([]sdk.Subtask, error) {
	wire, err := wireTask(task)
	if err != nil {
		return nil, err
	}
	response, err := t.client.Decompose(ctx, &pluginv1.DecomposeRequest{Task: wire})
	if err != nil {
		return nil, plain(err)
	}
	var subtasks []sdk.Subtask
	for _, s := range response.GetSubtasks() {
		subtasks = append(subtasks, sdk.Subtask{Text: s.GetText(), Tag: readTag(s.GetTag())})
	}
	return subtasks, nil
}

// Judge calls a judge's process. An answer that the sidecar would refuse as
// breaking the protocol is an error.
type Judge struct{ client pluginv1.JudgeClient }

// StartJudge starts the plugin with config as its `config` section. It returns
// an error if the plugin rejects that.
func StartJudge(t testing.TB, config map[string]any) (*Judge, error) {
	t.Helper()
	conn, err := start(t, pluginv1.Kind_KIND_JUDGE, config)
	if err != nil {
		return nil, err
	}
	return &Judge{pluginv1.NewJudgeClient(conn)}, nil
}

// Judge implements [sdk.Judge].
func (j *Judge) Judge(ctx context.Context, task sdk.Task, result sdk.Result) (sdk.Verdict, error) {
	wire, err := wireTask(task)
	if err != nil {
		return sdk.Verdict{}, err
	}
	request := &pluginv1.JudgeRequest{Task: wire, Text: result.Text, Files: result.Files}
	for _, m := range result.Transcript {
		request.Transcript = append(request.Transcript, &pluginv1.Message{Role: m.Role, Name: m.Name, Content: m.Content})
	}
	r, err := j.client.Judge(ctx, request)
	if err != nil {
		return sdk.Verdict{}, plain(err)
	}
	verdict := sdk.Verdict{Detail: r.GetDetail(), Cost: r.GetCost(), Abstained: r.GetAbstained()}
	if !verdict.Abstained {
		verdict.Score, verdict.AtFault = r.GetScore(), r.GetAtFault()
	}
	if isCost := verdict.Cost >= 0 && !math.IsInf(verdict.Cost, 0); !isCost || !isFraction(verdict.Score) {
		return sdk.Verdict{}, fmt.Errorf("the verdict %+v needs a score from 0 to 1, and a finite cost from 0 up", verdict)
	}
	return verdict, nil
}

func wireTask(task sdk.Task) (*pluginv1.Task, error) {
	wire := &pluginv1.Task{Text: task.Text, Skills: task.Skills}
	if len(task.Metadata) == 0 {
		return wire, nil
	}
	metadata, err := json.Marshal(task.Metadata)
	wire.MetadataJson = string(metadata)
	return wire, err
}

func readTag(wire *pluginv1.Tag) sdk.Tag {
	return sdk.Tag{Skill: wire.GetSkill(), Context: wire.GetContext(), Confidence: wire.GetConfidence(), Rules: wire.GetRules()}
}

func isFraction(x float64) bool { return x >= 0 && x <= 1 }
