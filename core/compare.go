package core

import (
	"math"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// Exceeds returns the probability that b's chance of success is greater than
// other's by more than gap, to within about 0.01. The two are independent.
func (b Posterior) Exceeds(other Posterior, gap float64) float64 {
	const (
		bellShaped = 50 // successes and failures, from which a Beta is near normal
		reach      = 7  // standard deviations, beyond which nothing is left
		slices     = 24
	)
	z := (b.Mean() - other.Mean() - gap) / math.Sqrt(b.Variance()+other.Variance())
	if math.Abs(z) > reach || min(b.Alpha, b.Beta, other.Alpha, other.Beta) >= bellShaped {
		return distuv.UnitNormal.CDF(z)
	}
	// Slice the narrower one. Counting failures instead of successes swaps the two.
	if other.Variance() < b.Variance() {
		b, other = Posterior{other.Beta, other.Alpha}, Posterior{b.Beta, b.Alpha}
	}
	low, high := max(b.Score(reach), 0, gap), min(b.Score(-reach), 1, 1+gap)
	// The slices narrow towards the ends, where either Beta can be steep.
	at := func(i float64) float64 { return low + max(high-low, 0)*(1-math.Cos(math.Pi*i/slices))/2 }
	sum, below := 0.0, b.cdf(low)
	for i := 1.0; i <= slices; i++ {
		upTo := b.cdf(at(i))
		sum, below = sum+(upTo-below)*other.cdf(at(i-0.5)-gap), upTo
	}
	sum += (1 - below) * other.cdf(high-gap)
	return min(max(sum, 0), 1)
}

func (b Posterior) cdf(x float64) float64 {
	return mathext.RegIncBeta(b.Alpha, b.Beta, min(max(x, 0), 1))
}
