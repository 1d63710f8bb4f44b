package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
)

// Reading is one figure of a namespace.
type Reading struct {
	Gauge *Gauge
	Value float64
	// Labels are those that follow the namespace.
	Labels []string
}

// Gauge describes a series that is read from each namespace's state.
type Gauge = prometheus.Desc

// NewGauge describes one with the label namespace, and then these.
func NewGauge(name, help string, labels ...string) *Gauge {
	return prometheus.NewDesc(name, help, append([]string{"namespace"}, labels...), nil)
}

// Namespaces adds the figures that are read at each scrape, for a bounded number of namespaces.
func (m *Metrics) Namespaces(names func() []string, read func(namespace string) []Reading) {
	if m != nil {
		m.registry.MustRegister(namespaceCollector{names, read})
	}
}

type namespaceCollector struct {
	names func() []string
	read  func(string) []Reading
}

// Describe sends nothing, since which series exist changes from scrape to scrape.
func (namespaceCollector) Describe(chan<- *prometheus.Desc) {}

func (c namespaceCollector) Collect(out chan<- prometheus.Metric) {
	names := c.names()
	for _, name := range names[:min(len(names), maxNamed)] {
		for _, r := range c.read(name) {
			out <- prometheus.MustNewConstMetric(r.Gauge, prometheus.GaugeValue, r.Value, append([]string{name}, r.Labels...)...)
		}
	}
}
