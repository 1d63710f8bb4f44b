package host

import (
	"context"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"

	pluginv1 "cadmas/api/plugin/v1"
	"cadmas/internal/config/setting"
)

// supervisor keeps one plugin running, which go-plugin does not do.
type supervisor struct {
	settings Settings
	kind     pluginv1.Kind
	log      *slog.Logger

	latest atomic.Pointer[process]
	// answered says that the latest process has done some good, which resets
	// the back-off.
	answered atomic.Bool
	cancel   context.CancelFunc
	done     chan struct{}
}

// supervise returns once the plugin has started. ctx bounds only that wait.
func supervise(ctx context.Context, s Settings, kind pluginv1.Kind, log *slog.Logger) (*supervisor, error) {
	life, cancel := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, cancel)()
	v := &supervisor{settings: s, kind: kind, log: log.With("plugin", s.Plugin), cancel: cancel, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(v.done)
		// Linux sends the parent-death signal when the starting thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := v.launch(life)
		started <- err
		if err == nil {
			v.keepRunning(life)
		}
	}()
	if err := <-started; err != nil {
		v.close()
		return nil, err
	}
	return v, nil
}

func (v *supervisor) launch(ctx context.Context) error {
	p, err := launch(ctx, v.settings, v.log)
	if err != nil {
		return err
	}
	if p.Offer.GetKind() != v.kind {
		p.stop()
		return setting.Errorf("plugin", "%s is a %s: name a %s here", v.settings.Plugin, kindName(p.Offer.GetKind()), kindName(v.kind))
	}
	v.latest.Store(p)
	return nil
}

func (v *supervisor) keepRunning(ctx context.Context) {
	pauses := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, MaxInterval: 30 * time.Second, Multiplier: 2}
	for {
		p := v.latest.Load()
		<-p.life.Done()
		p.stop()
		if v.answered.Swap(false) {
			pauses.Reset()
		}
		for err := context.Cause(p.life); err != nil; err = v.launch(ctx) {
			if ctx.Err() != nil {
				return
			}
			pause := pauses.NextBackOff()
			v.log.Warn("plugin is down", "cause", err, "restart_in", pause)
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
		}
		v.log.Info("plugin restarted")
	}
}

// running returns the live process, or at once the reason why there is none.
func (v *supervisor) running() (*process, error) {
	p := v.latest.Load()
	if p.life.Err() != nil {
		return nil, fmt.Errorf("down until its restart, since %w", context.Cause(p.life))
	}
	return p, nil
}

func (v *supervisor) healthy() bool { return v.latest.Load().life.Err() == nil }

// failed names the plugin in an error.
func (v *supervisor) failed(err error) error {
	return fmt.Errorf("%s %s: %w", kindName(v.kind), v.settings.Plugin, err)
}

func (v *supervisor) close() {
	v.cancel()
	<-v.done
}

func kindName(kind pluginv1.Kind) string {
	return strings.ToLower(strings.TrimPrefix(kind.String(), "KIND_"))
}
