package telemetry

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"cadmas/internal/contract"
)

const (
	// maxNamed bounds the pairs of namespace and agent that have series of their
	// own. Later ones share the label value other.
	maxNamed = 200
	other    = "_other"
)

// Metrics are the sidecar's Prometheus metrics. On a nil *Metrics, the methods
// that count do nothing.
type Metrics struct {
	registry                                         *prometheus.Registry
	decisions, outcomes, misdelegations, problems    *prometheus.CounterVec
	judgeCost, alerts, scores, scored, costs, costed *prometheus.CounterVec
	requests                                         *prometheus.CounterVec
	degraded, loops                                  prometheus.Counter
	durations                                        *prometheus.HistogramVec

	mu    sync.Mutex
	named map[[2]string]bool
}

// NewMetrics returns metrics that are all zero.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		registry:       registry,
		named:          map[[2]string]bool{},
		decisions:      counter("cadmas_decisions_total", "Handoffs answered.", "namespace", "agent", "reason"),
		outcomes:       counter("cadmas_outcomes_total", "Outcomes stored, by their first verdict.", "namespace", "agent", "verdict"),
		misdelegations: counter("cadmas_misdelegations_total", "Misdelegations found.", "namespace", "agent", "cause", "hindsight", "from", "better_agent"),
		requests:       counter("cadmas_requests_total", "Users' messages that one agent handed to another as a new job.", "namespace"),
		problems:       counter("cadmas_problems_total", "Requests refused or failed.", "code"),
		alerts:         counter("cadmas_alerts_total", "Alerts raised: detected changes, the guard and warnings.", "namespace", "agent", "kind"),
		scores:         counter("cadmas_score_total", "The sum of the scores of first attempts.", "namespace", "agent"),
		scored:         counter("cadmas_scored_total", "First attempts that have a score.", "namespace", "agent"),
		costs:          counter("cadmas_cost_total", "The sum of the costs of jobs that have a verdict.", "namespace", "agent"),
		costed:         counter("cadmas_costed_total", "Jobs that have a verdict and a cost.", "namespace", "agent"),
		judgeCost:      counter("cadmas_judge_cost_total", "What judges say that they have spent.", "judge"),
		degraded:       counter("cadmas_degraded_decisions_total", "Decisions made on a guessed tag.").WithLabelValues(),
		loops:          counter("cadmas_loops_total", "Decisions flagged as a loop.").WithLabelValues(),
		durations: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "cadmas_duration_seconds",
			Help:    "Time to answer a handoff, tag a task or store an outcome.",
			Buckets: prometheus.ExponentialBuckets(25e-6, 2.5, 14),
		}, []string{"operation"}),
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	if m == nil {
		return http.NotFoundHandler()
	}
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

// Gauge adds a metric that is read at each scrape. labels may be nil.
func (m *Metrics) Gauge(name, help string, labels map[string]string, read func() float64) {
	if m != nil {
		promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, read)
	}
}

// Counter is Gauge for a figure that only grows.
func (m *Metrics) Counter(name, help string, read func() float64) {
	if m != nil {
		promauto.With(m.registry).NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, read)
	}
}

// Decision counts a decision.
func (m *Metrics) Decision(d *contract.Decision) {
	if m == nil {
		return
	}
	namespace, agent := m.bounded(d.Namespace, d.Chosen())
	m.decisions.WithLabelValues(namespace, agent, string(d.Reason)).Inc()
	if d.Degraded {
		m.degraded.Inc()
	}
	if d.Loop {
		m.loops.Inc()
	}
}

// Verdict counts an outcome's verdict, or its revision in hindsight.
func (m *Metrics) Verdict(namespace, agent string, f contract.Finding) {
	if m == nil {
		return
	}
	namespace, agent = m.bounded(namespace, agent)
	if !f.Hindsight {
		m.outcomes.WithLabelValues(namespace, agent, string(f.Verdict)).Inc()
	}
	if f.Verdict == contract.VerdictMisdelegation {
		m.misdelegations.WithLabelValues(namespace, agent, string(f.Cause), strconv.FormatBool(f.Hindsight), "", "").Inc()
	}
}

// WrongTurn counts a sure one.
func (m *Metrics) WrongTurn(namespace, from, agent, better string) {
	if m == nil {
		return
	}
	_, from = m.bounded(namespace, from)
	_, better = m.bounded(namespace, better)
	namespace, agent = m.bounded(namespace, agent)
	m.misdelegations.WithLabelValues(namespace, agent, string(contract.CauseWrongSpecialist), "false", from, better).Inc()
}

// Requests counts users' messages that began a job.
func (m *Metrics) Requests(namespace string, n int) {
	if m != nil && n > 0 {
		namespace, _ = m.bounded(namespace, "")
		m.requests.WithLabelValues(namespace).Add(float64(n))
	}
}

// Work counts a job's score and its cost, either of which may be nil.
func (m *Metrics) Work(namespace, agent string, score, cost *float64) {
	if m == nil {
		return
	}
	namespace, agent = m.bounded(namespace, agent)
	if score != nil {
		m.scores.WithLabelValues(namespace, agent).Add(*score)
		m.scored.WithLabelValues(namespace, agent).Inc()
	}
	if cost != nil {
		m.costs.WithLabelValues(namespace, agent).Add(*cost)
		m.costed.WithLabelValues(namespace, agent).Inc()
	}
}

// Alert counts an alert.
func (m *Metrics) Alert(a contract.Alert) {
	if m != nil {
		namespace, agent := m.bounded(a.Namespace, a.Agent)
		m.alerts.WithLabelValues(namespace, agent, a.Kind).Inc()
	}
}

// Judged counts what a judge spent on one result.
func (m *Metrics) Judged(judge string, cost float64) {
	if m != nil {
		m.judgeCost.WithLabelValues(judge).Add(cost)
	}
}

// Problem counts a request that got a problem document.
func (m *Metrics) Problem(code string) {
	if m != nil {
		m.problems.WithLabelValues(code).Inc()
	}
}

// Took records how long an operation has taken since it started.
func (m *Metrics) Took(operation string, started time.Time) {
	if m != nil {
		m.durations.WithLabelValues(operation).Observe(time.Since(started).Seconds())
	}
}

func (m *Metrics) bounded(namespace, agent string) (string, string) {
	pair := [2]string{namespace, agent}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.named[pair] && len(m.named) >= maxNamed {
		return other, other
	}
	m.named[pair] = true
	return namespace, agent
}
