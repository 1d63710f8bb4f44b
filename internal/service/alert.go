package service

import (
	"context"
	"fmt"
	"log/slog"

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
)

// alert tells the log, the metrics and subscribers.
func (s *Service) alert(ctx context.Context, a contract.Alert) {
	a.Time = s.now().UTC()
	level := slog.LevelWarn
	if a.Kind == contract.AlertBetter {
		level = slog.LevelInfo
	}
	s.log.Log(ctx, level, a.Message, "alert", a.Kind, "namespace", a.Namespace)
	s.metrics.Alert(a)
	s.subscribers.alert(a)
}

// raiseAlerts follows an outcome: it tells of the changes that it revealed, once
// for each skill, and runs the guard.
func (s *Service) raiseAlerts(ctx context.Context, namespace string, c *credit) {
	for i, change := range c.revealed {
		// Silent jobs come in batches, which say nothing of when they went well.
		if i > 0 && change.Skill == c.revealed[i-1].Skill || c.Source == contract.FromSilence {
			continue
		}
		a := contract.Alert{Namespace: namespace, Kind: contract.AlertWorse, Agent: c.Agent, Skill: change.Skill, Context: change.Context.Labels()}
		way := "worse"
		if change.Rose {
			a.Kind, way = contract.AlertBetter, "better"
		}
		a.Message = fmt.Sprintf("%s has got %s at %s (%s).", c.Agent, way, a.Skill, explain.Context(a.Context))
		s.alert(ctx, a)
	}
	if c.Accounting != nil && c.Accounting.Assignment != nil && c.Score != nil {
		if err := s.guard(ctx, namespace); err != nil {
			s.log.Error("the routed group is worse, but the guard could not pull the brake", "namespace", namespace, "error", err)
		}
	}
}
