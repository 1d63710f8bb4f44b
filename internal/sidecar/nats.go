package sidecar

import (
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"cadmas/internal/broker"
	"cadmas/internal/config/setting"
	"cadmas/internal/contract"
	"cadmas/internal/fleet"
	"cadmas/internal/service"
	"cadmas/internal/state/store"
	"cadmas/internal/telemetry"
	"cadmas/internal/transport/natsapi"
)

func (s *Settings) validateNATS() error {
	if err := s.NATS.Validate(); err != nil {
		return setting.Under("nats", err)
	}
	if s.NATS.Exposed() && s.HTTP.Token == "" && !s.HTTP.AllowUnauthenticated {
		return setting.Errorf("nats.listen", "%s is open to other machines; set a token (CADMAS_TOKEN), or waive it with --allow-unauthenticated", s.NATS.Listen)
	}
	if s.Fleet && s.NATS.URL == "" {
		return setting.Errorf("fleet", "a fleet needs NATS; add --nats URL, or --nats embedded")
	}
	if s.Fleet && s.Service.Retention < time.Hour {
		return setting.Errorf("retention", "%v leaves a fleet no time to agree; use at least 1h", s.Service.Retention)
	}
	return nil
}

// natsParts is everything that uses NATS.
type natsParts struct {
	stops []func()
	fleet *fleet.Fleet
}

// startNATS adds its parts to health. It starts nothing if NATS is off.
func startNATS(s Settings, svc *service.Service, decisions store.KV, health checks, metrics *telemetry.Metrics, log *slog.Logger) (*natsParts, error) {
	n := &natsParts{}
	if s.NATS.URL == "" {
		return n, nil
	}
	options := broker.Options{Token: s.HTTP.Token, Log: log}
	if s.Fleet {
		options.Streams = filepath.Join(s.Data, "nats")
	}
	b, err := broker.Connect(s.NATS, options)
	if err != nil {
		return nil, setting.Under("nats", err)
	}
	parts := natsapi.Parts{Conn: b.Conn, Service: svc, Metrics: metrics, Log: log}
	group := natsapi.NewGroup(s.NATS.Prefix, s.Fleet, parts)
	health["nats"], health["queue_group"] = b.Err, group.Err
	n.stops = append(n.stops, b.Close, background(group.Run))
	if s.Fleet {
		if n.fleet, err = fleet.New(fleet.Parts{Broker: b, Prefix: s.NATS.Prefix, Service: svc, History: decisions, Replace: s.FleetReplace, Metrics: metrics, Log: log}); err != nil {
			n.stop()
			return nil, err
		}
		health["fleet"], n.stops = n.fleet.Err, append(n.stops, background(n.fleet.Run))
	}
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

// withFleet adds the fleet's lag to a report.
func (n *natsParts) withFleet(report func() contract.Health) func() contract.Health {
	return func() contract.Health {
		health := report()
		if n.fleet != nil {
			health.Fleet = n.fleet.Status()
		}
		return health
	}
}

func (n *natsParts) stop() {
	for _, stop := range slices.Backward(n.stops) {
		stop()
	}
}
