package broker

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"cadmas/internal/config/setting"
	"cadmas/internal/contract"
)

func embed(s Settings, o Options) (*server.Server, error) {
	address, _ := s.address() // validated
	srv, err := server.NewServer(&server.Options{
		ServerName:    embedded,
		Host:          address.Addr().String(),
		Port:          cmp.Or(int(address.Port()), server.RANDOM_PORT),
		Authorization: o.Token,
		// A request that is somewhat too large gets the same problem as over HTTP.
		MaxPayload: 2 * contract.MaxRequestBytes,
		JetStream:  o.Streams != "",
		StoreDir:   o.Streams,
		NoSigs:     true,
	})
	if err != nil {
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	log := serverLog{o.Log, make(chan string, 1)}
	srv.SetLogger(log, false, false)
	srv.Start() // returns once it listens, or has failed to
	select {
	case cause := <-log.fatal:
		srv.Shutdown()
		return nil, setting.Errorf("listen", "%s; choose another address, or join that server with --nats URL", cause)
	default:
	}
	if !srv.ReadyForConnections(time.Minute) {
		srv.Shutdown()
		return nil, setting.Errorf("listen", "the embedded NATS server did not start on %s; see the log", s.Listen)
	}
	o.Log.Info("running an embedded NATS server", "address", srv.Addr().String())
	return srv, nil
}

// serverLog passes on the server's warnings and drops its running commentary.
type serverLog struct {
	log   *slog.Logger
	fatal chan string
}

func (l serverLog) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, args...):
	default:
	}
	l.Errorf(format, args...)
}

func (l serverLog) Errorf(format string, args ...any) {
	l.log.Error("nats-server: " + fmt.Sprintf(format, args...))
}

func (l serverLog) Warnf(format string, args ...any) {
	l.log.Warn("nats-server: " + fmt.Sprintf(format, args...))
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}
