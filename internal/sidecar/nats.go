package sidecar

import (
	"log/slog"
	"slices"

	"cadmas/internal/broker"
	"cadmas/internal/natsapi"
	"cadmas/internal/service"
	"cadmas/internal/setting"
	"cadmas/internal/telemetry"
)

func (s *Settings) validateNATS() error {
	if err := s.NATS.Validate(); err != nil {
		return setting.Under("nats", err)
	}
	if s.NATS.Exposed() && s.HTTP.Token == "" && !s.HTTP.AllowUnauthenticated {
		return setting.Errorf("nats.listen", "%s is open to other machines; set a token (CADMAS_TOKEN), or waive it with --allow-unauthenticated", s.NATS.Listen)
	}
	return nil
}

// natsParts is everything that uses NATS.
type natsParts struct {
	stops []func()
}

// startNATS adds its parts to health. It starts nothing if NATS is off.
func startNATS(s Settings, svc *service.Service, health checks, metrics *telemetry.Metrics, log *slog.Logger) (*natsParts, error) {
	n := &natsParts{}
	if s.NATS.URL == "" {
		return n, nil
	}
	options := broker.Options{Token: s.HTTP.Token, Log: log}
	b, err := broker.Connect(s.NATS, options)
	if err != nil {
		return nil, setting.Under("nats", err)
	}
	parts := natsapi.Parts{Conn: b.Conn, Service: svc, Metrics: metrics, Log: log}
	group := natsapi.NewGroup(s.NATS.Prefix, false, parts)
	health["nats"], health["queue_group"] = b.Err, group.Err
	n.stops = append(n.stops, b.Close, background(group.Run))
	if s.NATS.Events {
		n.stops = append(n.stops, background(natsapi.NewEvents(s.NATS.Prefix, parts).Run))
	}
	stop, err := natsapi.Serve(s.NATS, parts)
	if err != nil {
		n.stop()
		return nil, err
	}
	n.stops = append(n.stops, stop)
	return n, nil
}

func (n *natsParts) stop() {
	for _, stop := range slices.Backward(n.stops) {
		stop()
	}
}
