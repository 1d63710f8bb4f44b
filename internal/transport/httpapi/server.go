package httpapi

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// drainTimeout is how long requests under way can hold up a shutdown.
	drainTimeout = 10 * time.Second
	// stallTimeout is how long a request may take to arrive, and a read to leave.
	// An export or an import may take any time, but not stand still for longer.
	stallTimeout = 30 * time.Second
)

// Serve answers on the listener until ctx ends, and then finishes the requests
// that are under way.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	open := newConnections(maxConnections)
	// HTTP/2 is for OTLP over gRPC.
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	server := &http.Server{
		Handler:   handler,
		Protocols: protocols,
		ConnState: open.track,
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), connectionsKey{}, open)
		},
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       stallTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    32 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		log.Warn("cutting off requests that did not finish in time")
		return server.Close()
	}
	return nil
}
