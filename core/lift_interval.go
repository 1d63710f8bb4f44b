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
	// rests on eight, which share 5%.
	liftErrorRate = 0.05 / 8
	// mixtureInformation makes intervals tightest at a few thousand sessions.
	mixtureInformation = 30
	// minGroupSessions is how many each group needs before a variance is trusted.
	minGroupSessions = 20
	// rareUsage is how many times the mean a session may use that has not yet been
	// seen. No interval can allow for one that is rarer and dearer without limit.
	rareUsage = 100
)

// contrast estimates a difference between the groups.
type contrast struct {
	difference, variance float64
	// information is n₁n₀/(n₁+n₀): a quarter of the sessions in an even split.
	information float64
	// unseenLow and unseenHigh are how far one such session would move the difference.
	unseenLow, unseenHigh float64
	// limit is the largest difference that is possible.
	limit float64
}

// interval is one look at a confidence sequence, and nil if c is.
func (c *contrast) interval() *Interval {
	if c == nil {
		return nil
	}
	low, high := c.difference-c.radiusAt(c.information, c.unseenLow), c.difference+c.radiusAt(c.information, c.unseenHigh)
	i := &Interval{c.difference, max(low, -c.limit), min(high, c.limit)}
	if math.Abs(i.Difference) < 1e-12*(i.High-i.Low) {
		i.Difference = 0 // what rounding leaves of two equal means
	}
	return i
}

// radiusAt is Robbins' normal mixture boundary, which holds at all times at once.
// With an estimated variance it is the asymptotic confidence sequence of
// Waudby-Smith and others (2024).
func (c *contrast) radiusAt(information, unseen float64) float64 {
	growth, shrink := information/mixtureInformation, c.information/information
	variance := shrink * (c.variance + unseen*unseen*shrink)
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
// one more session that is far from the mean. For usage it lies far above, and
// so casts doubt only on the claim that its own group uses less.
func (s *experimentState) contrast(terms ...metricTerm) *contrast {
	c := contrast{limit: 1}
	for _, term := range terms {
		routed, control := &s.Routed[term.metric], &s.Control[term.metric]
		if min(routed.Sessions, control.Sessions) < minGroupSessions {
			return nil
		}
		routedMean, controlMean := routed.total().mean(), control.total().mean()
		c.difference += term.coefficient * (routedMean - controlMean)
		inRouted, inControl := term.coefficient/routed.effectiveSessions(), term.coefficient/control.effectiveSessions()
		if !term.metric.isUsage() {
			c.variance += inRouted*inRouted + inControl*inControl
			continue
		}
		far := rareUsage * max(routedMean, controlMean)
		c.unseenLow, c.unseenHigh, c.limit = far*max(inControl, -inRouted), far*max(inRouted, -inControl), math.MaxFloat64
	}
	n1, n0 := s.Routed[terms[0].metric].effectiveSessions(), s.Control[terms[0].metric].effectiveSessions()
	c.information = n1 * n0 / (n1 + n0)
	c.variance += max(n1*s.Routed.variance(terms), n0*s.Control.variance(terms)) / c.information
	if doubt := c.radiusAt(c.information, c.unseenLow+c.unseenHigh); math.IsNaN(doubt) || math.IsInf(doubt, 0) {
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
