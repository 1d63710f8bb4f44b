package core

import "math"

// This file holds the arithmetic of a tree of effects on the log-odds scale.
// Each effect is its parent's plus a normal difference, and evidence travels up
// the tree as messages (Gaussian belief propagation).

// normal is a distribution over log-odds.
type normal struct{ mean, variance float64 }

func (n normal) plus(o normal) normal { return normal{n.mean + o.mean, n.variance + o.variance} }

// given is Bayes' rule.
func (n normal) given(m message) normal {
	shrink := 1 / (1 + m.Precision*n.variance)
	return normal{(n.mean + n.variance*m.WeightedMean) * shrink, n.variance * shrink}
}

// maxLogOdds bounds log-odds, so that no run of outcomes ends in certainty.
const maxLogOdds = 12

// counts returns the successes and failures that would leave n as their likelihood.
func (n normal) counts() counts {
	odds := math.Exp(min(max(n.mean, -maxLogOdds), maxLogOdds))
	return counts{(1 + odds) / n.variance, (1 + 1/odds) / n.variance}
}

// counts are successes and failures that may have been weighed or borrowed.
type counts struct {
	Successes float64 `json:"successes"`
	Failures  float64 `json:"failures"`
}

func scored(score float64) counts { return counts{score, 1 - score} }

func (c counts) total() float64 { return c.Successes + c.Failures }

func (c counts) plus(d counts) counts {
	return counts{c.Successes + d.Successes, c.Failures + d.Failures}
}

func (c counts) times(weight float64) counts {
	return counts{c.Successes * weight, c.Failures * weight}
}

// atMost scales the counts down to a total, keeping their proportion.
func (c counts) atMost(total float64) counts {
	if c.total() <= total {
		return c
	}
	return c.times(total / c.total())
}

// message is the inverse of [normal.counts].
func (c counts) message() message {
	precision := c.Successes * c.Failures / c.total()
	return message{precision, precision * math.Log(c.Successes/c.Failures)}
}

// message is a normal likelihood in the form in which independent evidence adds
// up. The zero value says nothing.
type message struct {
	Precision float64 `json:"precision"`
	// WeightedMean is the precision times the mean.
	WeightedMean float64 `json:"pull"`
}

func (m message) plus(o message) message {
	return message{m.Precision + o.Precision, m.WeightedMean + o.WeightedMean}
}
func (m message) minus(o message) message { return m.plus(o.times(-1)) }

func (m message) times(weight float64) message {
	return message{m.Precision * weight, m.WeightedMean * weight}
}

// without turns a message about a sum into one about what is left of it when a
// part is taken away.
func (m message) without(part normal) message {
	return message{m.Precision, m.WeightedMean - m.Precision*part.mean}.times(1 / (1 + m.Precision*part.variance))
}

// effect is one node of a tree.
type effect struct {
	parent *effect
	spread *spread

	// Offset is the difference from the parent that is expected before any
	// evidence. It is zero until a restart.
	Offset float64 `json:"offset,omitzero"`
	// Changed says that the effect has been restarted, and so may lie far from its kin.
	Changed bool `json:"changed,omitzero"`
	// FromChildren sums the messages from below, ToParent is the last one to the parent,
	// and ToSpread the last one to the spread.
	FromChildren message `json:"heard,omitzero"`
	ToParent     message `json:"told,omitzero"`
	ToSpread     message `json:"vote,omitzero"`
}

// changedVariance is the least doubt about the size of a change.
const changedVariance = 1

// difference is the prior of the effect less its parent.
func (x *effect) difference() normal {
	if x.Changed {
		return normal{x.Offset, max(x.spread.Variance, changedVariance)}
	}
	return normal{x.Offset, x.spread.Variance}
}

// inherited is the parent as the rest of the tree sees it.
func (x *effect) inherited() normal {
	if x.parent == nil {
		return normal{}
	}
	return x.parent.prior().given(x.parent.FromChildren.minus(x.ToParent))
}

// prior is the effect given all evidence but that below it.
func (x *effect) prior() normal { return x.inherited().plus(x.difference()) }

func (x *effect) posterior() normal { return x.prior().given(x.FromChildren) }

// receive replaces one message from below, and passes the news up.
func (x *effect) receive(old, fresh message) {
	x.FromChildren = x.FromChildren.minus(old).plus(fresh)
	var toSpread message
	if !x.Changed {
		toSpread = x.FromChildren.without(x.inherited().plus(normal{mean: x.Offset}))
	}
	x.spread.receive(x.ToSpread, toSpread)
	toParent := x.ToParent
	x.ToSpread, x.ToParent = toSpread, x.FromChildren.without(x.difference())
	if x.parent != nil {
		x.parent.receive(toParent, x.ToParent)
	}
}

// deviations are the standard deviations that a spread weighs against each
// other, from "all alike" to "nothing in common".
var deviations = [...]float64{0.1, 0.25, 0.6, 1.5}

// spread learns how far the effects of one level lie from their parents, and so
// how much each may borrow.
type spread struct {
	// Fit is the log-likelihood of each of the deviations.
	Fit      [len(deviations)]float64 `json:"fit"`
	Variance float64                  `json:"variance"`
	fixed    bool
}

func newSpread() spread {
	var s spread
	s.settle()
	return s
}

// receive replaces what one effect says about its distance from its parent.
func (s *spread) receive(old, fresh message) {
	if s.fixed {
		return
	}
	for i, deviation := range deviations {
		v := deviation * deviation
		before, after := 1+old.Precision*v, 1+fresh.Precision*v
		s.Fit[i] += (v*(fresh.WeightedMean*fresh.WeightedMean/after-old.WeightedMean*old.WeightedMean/before) - math.Log(after/before)) / 2
	}
	s.settle()
}

// settle takes the posterior mean of the deviation.
func (s *spread) settle() {
	best := s.Fit[0]
	for _, fit := range s.Fit {
		best = max(best, fit)
	}
	var sum, weights float64
	for i, fit := range s.Fit {
		weight := math.Exp(fit - best)
		sum, weights = sum+weight*deviations[i], weights+weight
	}
	s.Variance = (sum / weights) * (sum / weights)
}
