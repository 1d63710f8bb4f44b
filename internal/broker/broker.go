// Package broker keeps a connection to NATS, and runs the embedded server.
package broker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"cadmas/internal/config/setting"
)

// Options are what a connection needs beside its settings.
type Options struct {
	// Token, if set, is what clients of the embedded server must give.
	Token string
	// Streams, if set, is the folder in which the embedded server runs JetStream.
	Streams string
	Log     *slog.Logger
}

// Broker is a connection that never gives up.
type Broker struct {
	Conn   *nats.Conn
	server *server.Server
	log    *slog.Logger

	// The connection knows this too, but holds its lock while it dials.
	mu   sync.Mutex
	down error
}

var errConnecting = errors.New("no server has answered yet")

// Connect fails only for wrong settings. If no server answers, it goes on trying
// in the background.
func Connect(s Settings, o Options) (_ *Broker, err error) {
	b := &Broker{log: o.Log, down: errConnecting}
	url, options := s.URL, append(b.persistence(), s.security()...)
	if s.embedded() {
		if b.server, err = embed(s, o); err != nil {
			return nil, err
		}
		url, options = b.server.ClientURL(), append(options, nats.InProcessServer(b.server), nats.Token(o.Token))
	}
	if b.Conn, err = nats.Connect(url, options...); err != nil {
		b.Close()
		return nil, setting.Errorf("url", "%v; check the files that nats.credentials and nats.tls name", err)
	}
	return b, nil
}

func (b *Broker) persistence() []nats.Option {
	lost := func(_ *nats.Conn, err error) { b.lost(cmp.Or(err, nats.ErrDisconnected)) }
	return []nats.Option{
		nats.Name("cadmas"),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(500 * time.Millisecond),
		// A network that drops packets in silence is noticed within 15 s.
		nats.PingInterval(5 * time.Second),
		nats.FlusherTimeout(10 * time.Second),
		nats.NoCallbacksAfterClientClose(),
		nats.ConnectHandler(b.found),
		nats.ReconnectHandler(b.found),
		nats.DisconnectErrHandler(lost),
		nats.ReconnectErrHandler(lost),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			b.log.Warn("NATS reported an error", "error", err)
		}),
	}
}

func (s Settings) security() (options []nats.Option) {
	if s.Credentials != "" {
		options = append(options, nats.UserCredentials(s.Credentials))
	}
	if s.TLS.CA != "" {
		options = append(options, nats.RootCAs(s.TLS.CA))
	}
	if s.TLS.Cert != "" {
		options = append(options, nats.ClientCert(s.TLS.Cert, s.TLS.Key))
	}
	return options
}

func (b *Broker) found(conn *nats.Conn) {
	b.log.Info("connected to NATS", "server", conn.ConnectedServerName())
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = nil
}

func (b *Broker) lost(cause error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down == nil || errors.Is(b.down, errConnecting) {
		b.log.Warn("NATS is out of reach; HTTP goes on, and the sidecar keeps trying", "error", cause)
	}
	b.down = cause
}

// Err returns why there is no connection, or nil.
func (b *Broker) Err() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.down == nil {
		return nil
	}
	return fmt.Errorf("not connected, and trying again: %w", b.down)
}

// Close sends what is buffered, and stops the embedded server.
func (b *Broker) Close() {
	if b.Conn != nil {
		if b.Err() == nil {
			_ = b.Conn.FlushTimeout(2 * time.Second) // nothing more can be done
		}
		b.Conn.Close()
	}
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
}
