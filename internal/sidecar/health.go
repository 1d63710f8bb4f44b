package sidecar

import (
	"errors"

	"cadmas/internal/contract"
	"cadmas/internal/telemetry"
)

// checks says, by the name of a part, what is wrong with it.
type checks map[string]func() error

func (c checks) report() contract.Health {
	health := contract.Health{Status: "ok", Problems: map[string]string{}}
	for part, check := range c {
		if err := check(); err != nil {
			health.Status, health.Problems[part] = "degraded", err.Error()
		}
	}
	return health
}

func (c checks) publish(metrics *telemetry.Metrics) {
	for part, check := range c {
		metrics.Gauge("cadmas_healthy", "1 if a part works, and 0 if /readyz reports it.", map[string]string{"part": part}, func() float64 {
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
