package service

import (
	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/fold"
	"cadmas/internal/telemetry"
)

// publish adds the metrics that are read from the service's own state.
func (s *Service) publish() {
	s.metrics.Namespaces(s.jobs.Ledger.Namespaces, s.readings)
	s.metrics.Gauge("cadmas_cells", "Cells that have an outcome, in all namespaces.", nil, func() float64 {
		return float64(s.jobs.Ledger.Cells())
	})
	s.metrics.Gauge("cadmas_open_decisions", "Decisions of the last hour that have no outcome yet.", nil, func() float64 {
		open, _ := s.jobs.Open.Totals(s.now())
		return float64(open)
	})
	s.metrics.Counter("cadmas_decisions_without_outcome_total", "Decisions whose outcome is no longer awaited.", func() float64 {
		_, abandoned := s.jobs.Open.Totals(s.now())
		return float64(abandoned)
	})
}

var (
	shadowGauge    = telemetry.NewGauge("cadmas_shadow", "1 if the namespace is in shadow mode.")
	guardGauge     = telemetry.NewGauge("cadmas_guard_tripped", "1 if the guard has put the namespace in shadow mode.")
	shareGauge     = telemetry.NewGauge("cadmas_share", "The part of the sessions that is routed.")
	budgetGauge    = telemetry.NewGauge("cadmas_budget_per_task", "The mean cost that a task is allowed.")
	overspendGauge = telemetry.NewGauge("cadmas_budget_overspend", "What has been spent beyond the budget, in tasks' budgets; negative for a saving.")
	spendingGauge  = telemetry.NewGauge("cadmas_budget_spent_per_task", "The mean cost of the latest tasks under the budget.")
	liftGauge      = telemetry.NewGauge("cadmas_lift", "The routed group's figure less the control group's.", "figure", "bound")
)

// readings returns those of a namespace's gauges for which there is a figure.
func (s *Service) readings(namespace string) (all []telemetry.Reading) {
	add := func(gauge *telemetry.Gauge, value float64, labels ...string) {
		all = append(all, telemetry.Reading{Gauge: gauge, Value: value, Labels: labels})
	}
	flag := map[bool]float64{true: 1}
	s.jobs.Ledger.View(namespace, func(state *fold.State) {
		controls := s.rollout.Controls(state)
		add(shadowGauge, flag[controls.Mode == contract.Shadow])
		add(guardGauge, flag[controls.GuardReason != ""])
		add(shareGauge, *controls.Share)
		if pacer := state.Rollout.Pacer; pacer.PerTask > 0 {
			add(budgetGauge, pacer.PerTask)
			add(overspendGauge, pacer.Debt)
		}
		if perTask, tasks, _ := state.Rollout.Pacer.Spending(); tasks > 0 {
			add(spendingGauge, perTask)
		}
	})
	lift := s.Compare(namespace, nil)
	for figure, i := range map[string]*core.Interval{
		"success": lift.Success, "cost": lift.Cost, "tokens": lift.Tokens, "latency_ms": lift.LatencyMS, "wrong_turns": lift.WrongTurns, "net": lift.Net,
	} {
		if i != nil && !lift.Ended {
			add(liftGauge, i.Difference, figure, "estimate")
			add(liftGauge, i.Low, figure, "low")
			add(liftGauge, i.High, figure, "high")
		}
	}
	return all
}
