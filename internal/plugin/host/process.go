package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/internal/config/setting"
	"cadmas/plugins/sdk/wire"
)

const (
	startTimeout = 30 * time.Second
	exitTimeout  = 5 * time.Second
)

var errExited = errors.New("its process ended")

// process is one life of a plugin.
type process struct {
	// life ends, with the cause, when the process is of no more use.
	life   context.Context
	end    context.CancelCauseFunc
	kill   context.CancelFunc
	cmd    *exec.Cmd
	client *plugin.Client
	wire.Started
	tags *tagStream // of a tagger
}

// launch starts a plugin and gives it its settings. Its life ends with ctx, and
// the caller must stop it.
func launch(ctx context.Context, s Settings, log *slog.Logger) (*process, error) {
	path, args, err := s.program()
	if err != nil {
		return nil, err
	}
	// The socket is private, and is unlinked once connected, so that a killed
	// sidecar leaves nothing behind.
	sockets, err := os.MkdirTemp("", "cadmas")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the plugin's socket: %w", err)
	}
	defer os.RemoveAll(sockets)

	p := new(process)
	p.life, p.end = context.WithCancelCause(ctx)
	running, kill := context.WithCancel(context.Background())
	p.cmd, p.kill = exec.CommandContext(running, path, args...), kill
	p.cmd.Env = append(s.environment(), plugin.EnvUnixSocketDir+"="+sockets)
	confine(p.cmd)
	stderr := &logWriter{log: log}
	p.client = plugin.NewClient(clientConfig(p.cmd, s, stderr))

	timer := time.AfterFunc(startTimeout, func() { p.end(fmt.Errorf("not ready within %s", startTimeout)) })
	defer timer.Stop()
	defer context.AfterFunc(p.life, kill)() // go-plugin's own start takes no context
	if err := p.start(s); err != nil {
		if p.life.Err() != nil {
			err = context.Cause(p.life)
		}
		p.stop()
		return nil, explainStart(s.Plugin, err, stderr.last())
	}
	return p, nil
}

func clientConfig(cmd *exec.Cmd, s Settings, stderr *logWriter) *plugin.ClientConfig {
	config := wire.ClientConfig(cmd, stderr)
	config.SkipHostEnv, config.SyncStdout, config.SyncStderr = true, &logWriter{log: stderr.log}, &logWriter{log: stderr.log}
	if sum, _ := s.checksum(); len(sum) > 0 {
		config.SecureConfig = &plugin.SecureConfig{Checksum: sum, Hash: sha256.New()}
	}
	return config
}

func (p *process) start(s Settings) (err error) {
	if p.Started, err = wire.Start(p.life, p.client, s.Config); err != nil {
		return err
	}
	go func() {
		_, _ = p.Stream.Recv()
		p.end(errExited)
	}()
	if p.Offer.GetKind() == pluginv1.Kind_KIND_TAGGER {
		p.tags, err = openTagStream(p, s.taggerTimeout())
	}
	return err
}

// stop kills the process and waits until it is gone.
func (p *process) stop() {
	p.end(errors.New("it was stopped"))
	p.kill()
	if p.cmd.Process != nil {
		_ = p.cmd.Cancel() // for its children, if it has ended by itself
	}
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		p.client.Kill()
	}()
	// Kill waits for the plugin's output to close, which a child that left its
	// process group can keep open.
	select {
	case <-gone:
	case <-time.After(exitTimeout):
	}
}

func explainStart(name string, err error, lastWords string) error {
	switch {
	case status.Code(err) == codes.InvalidArgument:
		return setting.Errorf("config", "plugin %s rejected its settings: %s", name, status.Convert(err).Message())
	case errors.Is(err, plugin.ErrChecksumsDoNotMatch):
		return setting.Errorf("checksum", "%s has another SHA-256: restore the program or, if you changed it, update the checksum", name)
	case errors.Is(err, os.ErrPermission):
		return setting.Errorf("plugin", "%s may not be executed: run chmod +x on it", name)
	}
	if lastWords != "" {
		lastWords = fmt.Sprintf("; it last said %q", lastWords)
	}
	return setting.Errorf("plugin", "%s did not start: %s%s. A plugin must call the SDK's serve function before it prints anything",
		name, wire.FirstLine(err.Error()), lastWords)
}

// Profile is what a plugin showed of itself in one short life.
type Profile struct {
	// Kind is tagger or judge.
	Kind string
	// Exits says that it ended by itself once its connection had closed.
	Exits bool
}

// Inspect starts a plugin of either kind, and then acts as a sidecar that died.
func Inspect(ctx context.Context, s Settings, log *slog.Logger) (Profile, error) {
	if err := s.Validate(); err != nil {
		return Profile{}, err
	}
	p, err := launch(ctx, s, log)
	if err != nil {
		return Profile{}, err
	}
	defer p.stop()
	_ = p.Conn.Close()
	for deadline := time.Now().Add(exitTimeout); !p.client.Exited() && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	return Profile{Kind: kindName(p.Offer.GetKind()), Exits: p.client.Exited()}, nil
}
