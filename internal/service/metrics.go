package service

// publish adds the metrics that are read from the service's own state.
func (s *Service) publish() {
	s.metrics.Gauge("cadmas_cells", "Cells that have an outcome, in all namespaces.", nil, func() float64 {
		return float64(s.ledger.Cells())
	})
	s.metrics.Gauge("cadmas_open_decisions", "Decisions of the last hour that have no outcome yet.", nil, func() float64 {
		open, _ := s.open.totals(s.now())
		return float64(open)
	})
	s.metrics.Counter("cadmas_decisions_without_outcome_total", "Decisions whose outcome is no longer awaited.", func() float64 {
		_, abandoned := s.open.totals(s.now())
		return float64(abandoned)
	})
}
