package core

import "math"

// Posterior is a Beta distribution over an agent's chance of success.
type Posterior struct {
	Alpha, Beta float64
}

// Mean is the expected chance of success (Eq. 1).
func (b Posterior) Mean() float64 { return b.Alpha / (b.Alpha + b.Beta) }

// Variance is the uncertainty u (Eq. 2).
func (b Posterior) Variance() float64 {
	n := b.Alpha + b.Beta
	return b.Alpha * b.Beta / (n * n * (n + 1))
}

// StdDev is the square root of the variance.
func (b Posterior) StdDev() float64 { return math.Sqrt(b.Variance()) }

// Score is the mean less gamma standard deviations (Eq. 4 and 7).
func (b Posterior) Score(gamma float64) float64 { return b.Mean() - gamma*b.StdDev() }

// Belief is a posterior and the plain count of the outcomes in its own cell.
type Belief struct {
	Posterior
	Observations int
}

// Prior is what is assumed of an agent before any outcome: a chance of success,
// held as firmly as Strength outcomes.
type Prior struct {
	Confidence, Strength float64
}

var uniformPrior = Prior{Confidence: 0.5, Strength: 2}

// leastDoubt keeps a confidence of 0 or 1 from giving a Beta parameter of zero,
// which would be a certainty that no distribution can express.
const leastDoubt = 0.01

// beta is Eq. 3.
func (p Prior) beta() Posterior {
	c := min(max(p.Confidence, leastDoubt), 1-leastDoubt)
	return Posterior{p.Strength * c, p.Strength * (1 - c)}
}

// tally sums outcomes.
type tally struct {
	Count     int     `json:"count"`
	Successes float64 `json:"successes"`
}

func (t tally) plus(u tally) tally  { return tally{t.Count + u.Count, t.Successes + u.Successes} }
func (t tally) minus(u tally) tally { return tally{t.Count - u.Count, t.Successes - u.Successes} }

// update applies Eq. 9 once for each outcome in t.
func (b Posterior) update(t tally) Posterior {
	return Posterior{b.Alpha + t.Successes, b.Beta + (float64(t.Count) - t.Successes)}
}

func (b Posterior) add(c counts) Posterior {
	return Posterior{b.Alpha + c.Successes, b.Beta + c.Failures}
}

// strength is the number of outcomes that the belief is worth.
func (b Posterior) strength() float64 { return b.Alpha + b.Beta }
