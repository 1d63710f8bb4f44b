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
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	pluginv1 "cadmas/api/plugin/v1"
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
	settings := []byte("{}")
	if config != nil {
		if settings, err = json.Marshal(config); err != nil {
			t.Fatal(err)
		}
	}
	client := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig:  plugin.HandshakeConfig{ProtocolVersion: pluginv1.Version, MagicCookieKey: pluginv1.CookieKey, MagicCookieValue: pluginv1.CookieValue},
		Plugins:          plugin.PluginSet{},
		Cmd:              exec.Command(self),
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Logger:           hclog.New(&hclog.LoggerOptions{Level: hclog.Off}),
		Stderr:           t.Output(),
	})
	t.Cleanup(client.Kill)
	protocol, err := client.Client()
	if err != nil {
		t.Fatalf("start the plugin: %v", err)
	}
	conn := protocol.(*plugin.GRPCClient).Conn // no other protocol is allowed
	stream, err := pluginv1.NewPluginClient(conn).Start(t.Context(), &pluginv1.StartRequest{ConfigJson: string(settings)})
	if err != nil {
		return nil, plain(err)
	}
	offer, err := stream.Recv()
	if err != nil {
		return nil, plain(err)
	}
	if offer.GetKind() != kind {
		return nil, fmt.Errorf("the plugin is of %s, not %s", offer.GetKind(), kind)
	}
	return conn, nil
}

// plain strips gRPC's framing from a plugin's error.
func plain(err error) error { return errors.New(status.Convert(err).Message()) }
