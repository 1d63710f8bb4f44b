package core

import "math"

// Interval is the routed group's mean less the control group's, with its range.
type Interval struct {
	Difference float64 `json:"difference"`
	Low        float64 `json:"low"`
	High       float64 `json:"high"`
}

const (
	// liftErrorRate is the chance that one interval ever misses the truth. A Lift
	// rests on seven, which share 5%.
	liftErrorRate = 0.05 / 7
	// mixtureInformation makes intervals tightest at a few thousand sessions.
	mixtureInformation = 30
	// minGroupSessions is how many each group needs before a variance is trusted.
	minGroupSessions = 20
)

// contrast estimates a difference between the groups.
type contrast struct {
	difference, variance float64
	// information is n₁n₀/(n₁+n₀): a quarter of the sessions in an even split.
	information float64
}

// interval is one look at a confidence sequence, and nil if c is.
func (c *contrast) interval() *Interval {
	if c == nil {
		return nil
	}
	radius := c.radiusAt(c.information)
	return &Interval{c.difference, c.difference - radius, c.difference + radius}
}

// radiusAt is Robbins' normal mixture boundary, which holds at all times at once.
// With an estimated variance it is the asymptotic confidence sequence of
// Waudby-Smith and others (2024).
func (c *contrast) radiusAt(information float64) float64 {
	growth := information / mixtureInformation
	variance := c.variance * c.information / information
	return math.Sqrt(variance * (1 + 1/growth) * (math.Log1p(growth) - 2*math.Log(liftErrorRate)))
}

// metricTerm is one metric in a linear combination.
type metricTerm struct {
	metric      metric
	coefficient float64
}

// contrast compares the groups in a combination of metrics, or returns nil if
// either has too few sessions for one of them.
//
// A small group that has not yet met a rare failure or a large cost looks
// steadier than it is. So both are given the larger of their variances, and
// one more session that is far from the mean.
func (s *experimentState) contrast(terms ...metricTerm) *contrast {
	var c contrast
	for _, term := range terms {
		routed, control := &s.Routed[term.metric], &s.Control[term.metric]
		if min(routed.Sessions, control.Sessions) < minGroupSessions {
			return nil
		}
		routedMean, controlMean := routed.total().mean(), control.total().mean()
		c.difference += term.coefficient * (routedMean - controlMean)
		far := term.coefficient
		if term.metric == metricCost || term.metric == metricLatency {
			far *= max(routedMean, controlMean)
		}
		c.variance += math.Pow(far/routed.effectiveSessions(), 2) + math.Pow(far/control.effectiveSessions(), 2)
	}
	n1, n0 := s.Routed[terms[0].metric].effectiveSessions(), s.Control[terms[0].metric].effectiveSessions()
	c.information = n1 * n0 / (n1 + n0)
	c.variance += max(n1*s.Routed.variance(terms), n0*s.Control.variance(terms)) / c.information
	if math.IsNaN(c.variance) || math.IsInf(c.variance, 0) {
		return nil
	}
	return &c
}

// variance is that of a combination of the group's means, by the delta method
// over its buckets.
func (g *groupSums) variance(terms []metricTerm) (variance float64) {
	var residuals [sessionBuckets]float64
	for _, term := range terms {
		total := g[term.metric].total()
		for b, bucket := range &g[term.metric].Buckets {
			residuals[b] += term.coefficient * (bucket.Sum - total.mean()*bucket.Weight) / total.Weight
		}
	}
	for _, residual := range &residuals {
		variance += residual * residual
	}
	parts := float64(min(g[terms[0].metric].Sessions, sessionBuckets))
	return variance * parts / (parts - 1)
}

func (m *metricSums) total() (total weightedSum) {
	for _, bucket := range &m.Buckets {
		total.Sum, total.Weight = total.Sum+bucket.Sum, total.Weight+bucket.Weight
	}
	return total
}

// effectiveSessions is Kish's count of equally weighted sessions that would say as much.
func (m *metricSums) effectiveSessions() float64 {
	weight := m.total().Weight
	return weight * weight / m.SquaredWeights
}
