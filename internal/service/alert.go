package service

import (
	"context"
	"fmt"
	"log/slog"

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
	"cadmas/internal/service/query"
	"cadmas/internal/state/fold"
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

// raiseAlerts follows an outcome: it tells of the changes that it revealed, warns
// once of each thing that is amiss, and runs the guard.
func (s *Service) raiseAlerts(ctx context.Context, namespace string, c *credit) {
	if len(c.revealed) > 0 {
		a := contract.Alert{Namespace: namespace, Kind: contract.AlertWorse, Agent: c.Agent, Skill: c.Skill, Context: c.Context.Labels()}
		way := "worse"
		if c.revealed[0].Rose {
			a.Kind, way = contract.AlertBetter, "better"
		}
		a.Message = fmt.Sprintf("%s has got %s at %s (%s).", c.Agent, way, c.Skill, explain.Context(a.Context))
		s.alert(ctx, a)
	}
	var warnings []contract.Alert
	if c.Score != nil && *c.Score == 0 || c.Accounting != nil {
		s.ledger.View(namespace, func(state *fold.State) { warnings = query.Warnings(state) })
	}
	for _, a := range warnings {
		if _, warned := s.warned.LoadOrStore([2]string{namespace, a.Kind}, true); !warned {
			a.Namespace = namespace
			s.alert(ctx, a)
		}
	}
	if c.Accounting != nil && c.Accounting.Assignment != nil && c.Score != nil {
		if err := s.guard(ctx, namespace); err != nil {
			s.log.Error("the routed group is worse, but the guard could not pull the brake", "namespace", namespace, "error", err)
		}
	}
}
