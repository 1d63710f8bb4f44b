package sidecar

import (
	"errors"

	"cadmas/internal/contract"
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

func running(healthy func() bool) func() error {
	return func() error {
		if healthy() {
			return nil
		}
		return errors.New("the plugin is down and is being restarted; the log says why")
	}
}
