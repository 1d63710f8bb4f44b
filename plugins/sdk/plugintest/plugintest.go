// Package plugintest lets a plugin's own tests call it as the sidecar does: in a
// child process, over the real protocol, and with its settings as JSON.
//
//	func TestMain(m *testing.M) { plugintest.Main(m, main) }
//
//	func TestTag(t *testing.T) {
//		tagger, err := plugintest.StartTagger(t, map[string]any{"keyword": "refund"})
//		…
//	}
package plugintest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/plugins/sdk"
	"cadmas/plugins/sdk/wire"
)

// usesMain keeps a test binary without [Main] from running its tests as the
// plugin, which would start it again.
var usesMain bool

// Main runs the tests or, in a process that they started, the plugin's main.
// Call it from TestMain.
func Main(m *testing.M, main func()) {
	if os.Getenv(pluginv1.CookieKey) == pluginv1.CookieValue {
		main()
		return
	}
	usesMain = true
	m.Run()
}

// start runs the plugin until the test ends. Its log is the test's. Unlike the
// sidecar, it passes on the whole environment.
func start(t testing.TB, kind pluginv1.Kind, config map[string]any) (*grpc.ClientConn, error) {
	t.Helper()
	if !usesMain {
		t.Fatal("add to the tests: func TestMain(m *testing.M) { plugintest.Main(m, main) }")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	client := plugin.NewClient(wire.ClientConfig(exec.Command(self), t.Output()))
	t.Cleanup(client.Kill)
	if _, err := client.Start(); err != nil {
		t.Fatalf("start the plugin: %v", err)
	}
	started, err := wire.Start(t.Context(), client, config)
	if err != nil {
		return nil, wire.Plain(err)
	}
	if started.Offer.GetKind() != kind {
		return nil, fmt.Errorf("the plugin is of %s, not %s", started.Offer.GetKind(), kind)
	}
	return started.Conn, nil
}

const tagTimeout = time.Minute

// Tagger calls a tagger's process. An answer that the sidecar would refuse as
// breaking the protocol is an error.
type Tagger struct{ conn *grpc.ClientConn }

// StartTagger starts the plugin with config as its `config` section. It returns
// an error if the plugin rejects that.
func StartTagger(t testing.TB, config map[string]any) (*Tagger, error) {
	t.Helper()
	conn, err := start(t, pluginv1.Kind_KIND_TAGGER, config)
	if err != nil {
		return nil, err
	}
	return &Tagger{conn}, nil
}

// Tag implements [sdk.Tagger].
func (t *Tagger) Tag(ctx context.Context, task sdk.Task) (sdk.Tag, error) {
	encoded, err := wire.Task(task)
	if err != nil {
		return sdk.Tag{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, tagTimeout)
	defer cancel()
	stream, err := pluginv1.NewTaggerClient(t.conn).Tag(ctx)
	if err != nil {
		return sdk.Tag{}, wire.Plain(err)
	}
	call := &pluginv1.TagCall{Id: 1, Task: encoded, TimeoutMs: uint32(tagTimeout.Milliseconds())}
	if err := stream.Send(&pluginv1.TagRequest{Calls: []*pluginv1.TagCall{call}}); err != nil {
		return sdk.Tag{}, wire.Plain(err)
	}
	response, err := stream.Recv()
	if err != nil {
		return sdk.Tag{}, wire.Plain(err)
	}
	answer := response.GetAnswers()[0]
	if answer.GetError() != "" {
		return sdk.Tag{}, errors.New(answer.GetError())
	}
	return wire.ReadTag(answer.GetTag())
}

// Decompose implements [sdk.Decomposer].
func (t *Tagger) Decompose(ctx context.Context, task sdk.Task) ([]sdk.Subtask, error) {
	encoded, err := wire.Task(task)
	if err != nil {
		return nil, err
	}
	return wire.Decompose(ctx, t.conn, &pluginv1.DecomposeRequest{Task: encoded})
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
	request, err := wire.JudgeRequest(task, result)
	if err != nil {
		return sdk.Verdict{}, err
	}
	r, err := j.client.Judge(ctx, request)
	if err != nil {
		return sdk.Verdict{}, wire.Plain(err)
	}
	return wire.ReadVerdict(r)
}
