// Package wire is the caller's side of the plugin protocol. The sidecar and
// plugintest share it, so a plugin's own tests refuse what the sidecar would.
// Authors of plugins do not need it.
package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/plugins/sdk"
)

const (
	maxRules  = 64
	maxDetail = 4 << 10
)

// ClientConfig tells go-plugin how to run a plugin, whose log goes to stderr.
func ClientConfig(cmd *exec.Cmd, stderr io.Writer) *plugin.ClientConfig {
	return &plugin.ClientConfig{
		HandshakeConfig:  plugin.HandshakeConfig{ProtocolVersion: pluginv1.Version, MagicCookieKey: pluginv1.CookieKey, MagicCookieValue: pluginv1.CookieValue},
		Plugins:          plugin.PluginSet{},
		Cmd:              cmd,
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		GRPCDialOptions:  []grpc.DialOption{grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(pluginv1.MaxMessageBytes))},
		// With any other level go-plugin parses the plugin's log, and panics
		// on a line such as {"@message": 1}.
		Logger: hclog.New(&hclog.LoggerOptions{Level: hclog.Off}),
		Stderr: stderr,
	}
}

// Started is a plugin that has accepted its settings.
type Started struct {
	Conn  *grpc.ClientConn
	Offer *pluginv1.StartResponse
	// Stream ends when the plugin does.
	Stream pluginv1.Plugin_StartClient
}

// Start runs a plugin and gives it its settings. The plugin exits when ctx ends.
func Start(ctx context.Context, client *plugin.Client, config map[string]any) (s Started, err error) {
	settings := []byte("{}")
	if config != nil {
		if settings, err = json.Marshal(config); err != nil {
			return s, err
		}
	}
	protocol, err := client.Client()
	if err != nil {
		return s, err
	}
	s.Conn = protocol.(*plugin.GRPCClient).Conn // no other protocol is allowed
	if s.Stream, err = pluginv1.NewPluginClient(s.Conn).Start(ctx, &pluginv1.StartRequest{ConfigJson: string(settings)}); err == nil {
		s.Offer, err = s.Stream.Recv()
	}
	return s, err
}

// Task encodes a task.
func Task(task sdk.Task) (*pluginv1.Task, error) {
	encoded := &pluginv1.Task{Text: text(task.Text), Skills: make([]string, len(task.Skills))}
	for i, skill := range task.Skills {
		encoded.Skills[i] = text(skill)
	}
	if len(task.Metadata) > 0 {
		metadata, err := json.Marshal(task.Metadata)
		if err != nil {
			return nil, fmt.Errorf("encode the task's metadata: %w", err)
		}
		encoded.MetadataJson = text(string(metadata))
	}
	return encoded, nil
}

// JudgeRequest encodes a task and its result.
func JudgeRequest(task sdk.Task, result sdk.Result) (*pluginv1.JudgeRequest, error) {
	encoded, err := Task(task)
	request := &pluginv1.JudgeRequest{Task: encoded, Text: text(result.Text), Files: result.Files}
	for _, m := range result.Transcript {
		request.Transcript = append(request.Transcript, &pluginv1.Message{Role: text(m.Role), Name: text(m.Name), Content: text(m.Content)})
	}
	return request, err
}

// text makes s fit for protobuf: one byte that is not UTF-8 would end the
// stream for every caller.
func text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// ReadTag refuses what breaks the protocol. Whether the labels make a context
// is for the service to say.
func ReadTag(tag *pluginv1.Tag) (sdk.Tag, error) {
	if strings.TrimSpace(tag.GetSkill()) == "" {
		return sdk.Tag{}, errors.New("its tag has no skill")
	}
	if c := tag.GetConfidence(); !isFraction(c) {
		return sdk.Tag{}, fmt.Errorf("its confidence %v is not from 0 to 1", c)
	}
	rules := tag.GetRules()[:min(len(tag.GetRules()), maxRules)]
	for i, rule := range rules {
		rules[i] = FirstLine(rule)
	}
	return sdk.Tag{Skill: tag.GetSkill(), Context: tag.GetContext(), Confidence: tag.GetConfidence(), Rules: rules}, nil
}

// Decompose asks a tagger for a task's steps, and refuses what breaks the
// protocol. A step without a skill is yet to be tagged.
func Decompose(ctx context.Context, conn *grpc.ClientConn, request *pluginv1.DecomposeRequest) (subtasks []sdk.Subtask, _ error) {
	response, err := pluginv1.NewTaggerClient(conn).Decompose(ctx, request)
	if err != nil {
		return nil, Plain(err)
	}
	for i, step := range response.GetSubtasks() {
		subtask := sdk.Subtask{Text: step.GetText()}
		if strings.TrimSpace(subtask.Text) == "" {
			return nil, fmt.Errorf("its subtask %d has no text", i+1)
		}
		if step.GetTag().GetSkill() != "" {
			if subtask.Tag, err = ReadTag(step.GetTag()); err != nil {
				return nil, err
			}
		}
		subtasks = append(subtasks, subtask)
	}
	return subtasks, nil
}

// ReadVerdict refuses what breaks the protocol. Whether the agent at fault took
// part in the run is for the service to say.
func ReadVerdict(r *pluginv1.JudgeResponse) (sdk.Verdict, error) {
	verdict := sdk.Verdict{Detail: Shorten(r.GetDetail()), Cost: r.GetCost(), Abstained: r.GetAbstained()}
	switch {
	case verdict.Cost < 0 || math.IsNaN(verdict.Cost) || math.IsInf(verdict.Cost, 0):
		return sdk.Verdict{}, fmt.Errorf("its cost %v is not a finite number from 0 up", verdict.Cost)
	case verdict.Abstained:
		return verdict, nil
	case !isFraction(r.GetScore()):
		return sdk.Verdict{}, fmt.Errorf("its score %v is not from 0 to 1", r.GetScore())
	}
	verdict.Score, verdict.AtFault = r.GetScore(), FirstLine(r.GetAtFault())
	return verdict, nil
}

// isFraction is false for NaN.
func isFraction(x float64) bool { return x >= 0 && x <= 1 }

// Shorten bounds a judge's reasons.
func Shorten(detail string) string { return text(detail[:min(len(detail), maxDetail)]) }

// FirstLine shortens a plugin's words for an error message.
func FirstLine(words string) string {
	line, _, _ := strings.Cut(words, "\n")
	return strings.ToValidUTF8(strings.TrimSpace(line[:min(len(line), 500)]), "")
}

// Plain strips gRPC's framing from a plugin's error.
func Plain(err error) error { return errors.New(FirstLine(status.Convert(err).Message())) }
