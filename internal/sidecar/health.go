package sidecar

import (
	"errors"

	"cadmas/internal/contract"
)

func (s *sidecar) health() contract.Health {
	health := contract.Health{Status: "ok", Problems: map[string]string{}}
	for part, check := range s.checks {
		if err := check(); err != nil {
			health.Status, health.Problems[part] = "degraded", err.Error()
		}
	}
	if s.fleet != nil {
		health.Fleet = s.fleet.Status()
	}
	return health
}

func (s *sidecar) publishHealth() {
	for part, check := range s.checks {
		s.metrics.Gauge("cadmas_healthy", "1 if a part works, and 0 if /readyz reports it.", map[string]string{"part": part}, func() float64 {
			if check() != nil {
				return 0
			}
			return 1
		})
	}
}

func running(healthy func() bool) func() error {
	return func() error {
		if healthy() {
			return nil
		}
		return errors.New("the plugin is down and is being restarted; the log says why")
	}
}
