package core

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
)

func TestExceedsInClosedForm(t *testing.T) {
	for _, c := range []struct {
		name      string
		a, b      Posterior
		gap, want float64
	}{
		{"two uniforms leave a triangle", Posterior{1, 1}, Posterior{1, 1}, 0.1, 0.9 * 0.9 / 2},
		{"a negative gap leaves the rest", Posterior{1, 1}, Posterior{1, 1}, -0.1, 1 - 0.9*0.9/2},
		{"against a uniform it is the mean", Posterior{9, 3}, Posterior{1, 1}, 0, 0.75},
		{"equals are even", Posterior{1e6, 1e6}, Posterior{1e6, 1e6}, 0, 0.5},
		{"nothing exceeds by 1", Posterior{50, 0.02}, Posterior{0.02, 50}, 1, 0},
	} {
		if got := c.a.Exceeds(c.b, c.gap); math.Abs(got-c.want) > 0.002 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestExceedsAgreesWithSampling(t *testing.T) {
	const draws = 20000
	rng := seeded(1)
	some := func() Posterior {
		mean, strength := 0.01+0.98*rng.Float64(), 2*math.Pow(10, 4*rng.Float64()*rng.Float64())
		return Posterior{mean * strength, (1 - mean) * strength}
	}
	for range 100 {
		a, b, gap := some(), some(), []float64{-0.1, 0.02, 0.1, 0.2}[rng.IntN(4)]
		var want float64
		for range draws {
			if (distuv.Beta{Alpha: a.Alpha, Beta: a.Beta, Src: rng}).Rand() > (distuv.Beta{Alpha: b.Alpha, Beta: b.Beta, Src: rng}).Rand()+gap {
				want += 1.0 / draws
			}
		}
		if got := a.Exceeds(b, gap); !(math.Abs(got-want) < 0.015) {
			t.Errorf("%+v over %+v by %v: got %v, sampled %v", a, b, gap, got, want)
		}
	}
}

func BenchmarkExceeds(b *testing.B) {
	for b.Loop() {
		Posterior{40, 10}.Exceeds(Posterior{12, 8}, 0.1)
	}
}
