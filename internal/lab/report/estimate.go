package report

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Estimate is a mean over seeds and, if there were several, its 95% interval.
type Estimate struct {
	Mean     float64     `json:"mean"`
	Interval *[2]float64 `json:"interval,omitempty"`
}

const resamples = 10_000

// bootstrap holds a statistic of the seeds, followed by the same statistic of
// each resample of them. All bootstraps over as many seeds draw the same
// resamples, so arithmetic between them is paired.
type bootstrap []float64

func meanOf(values []float64) bootstrap {
	b := make(bootstrap, 1+resamples)
	b[0] = stat.Mean(values, nil)
	if len(values) == 1 {
		return b[:1]
	}
	rng := rand.New(rand.NewPCG(0, 0))
	for i := range resamples {
		sum := 0.0
		for range values {
			sum += values[rng.IntN(len(values))]
		}
		b[1+i] = sum / float64(len(values))
	}
	return b
}

func (b bootstrap) with(other bootstrap, op func(x, y float64) float64) bootstrap {
	out := make(bootstrap, min(len(b), len(other)))
	for i := range out {
		out[i] = op(b[i], other[i])
	}
	return out
}

func plus(x, y float64) float64  { return x + y }
func minus(x, y float64) float64 { return x - y }

// over is a ratio of regrets, which means nothing unless the divisor is above zero.
func over(x, y float64) float64 {
	if y <= 0 {
		return math.NaN()
	}
	return x / y
}

// estimate returns nil if the statistic is undefined, and leaves out the
// interval if it is undefined for some resample.
func (b bootstrap) estimate() *Estimate {
	if len(b) == 0 || math.IsNaN(b[0]) {
		return nil
	}
	e := &Estimate{Mean: b[0]}
	if rest := slices.Clone(b[1:]); len(rest) > 0 && !slices.ContainsFunc(rest, math.IsNaN) {
		slices.Sort(rest)
		e.Interval = &[2]float64{stat.Quantile(0.025, stat.Empirical, rest, nil), stat.Quantile(0.975, stat.Empirical, rest, nil)}
	}
	return e
}
