package competence

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"cadmas/internal/team/neural"
	"cadmas/internal/team/probe"
	"cadmas/internal/testkit/neuraltest"
)

func TestGradient(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	m, fingerprint := newModel(4, rng), make(probe.Fingerprint, 4)
	for i := range probe.Count {
		fingerprint[i%4] = append(fingerprint[i%4], float64(rng.IntN(2)))
	}
	p := pair{Query{0.9, -0.3, 0.1, -0.7, 0.4}, fingerprint, 0.3}
	neuraltest.CheckGradient(t, m.layers(), func(tape *neural.Tape) float64 { return m.loss(tape, p, 1.7) })
}

func TestRidgeSolvesTheNormalEquations(t *testing.T) {
	// With a penalty of 2 they are 4a + b = 4 and a + 4b = 5.
	x := []row{{{Index: 0, Value: 1}}, {{Index: 1, Value: 1}}, {{Index: 0, Value: 1}, {Index: 1, Value: 1}}}
	if got, want := ridge(x, []float64{1, 2, 3}, 2), []float64{11.0 / 15, 16.0 / 15}; !floats.EqualApprox(got, want, 1e-9) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHeldOutReadingsCannotRecallTheirOwnTarget(t *testing.T) {
	r, rows, target := &reader{Indexes: make([]uint32, 10)}, make([]row, 10), make([]float64, 10)
	for i := range rows {
		rows[i], target[i] = row{{Index: uint32(i), Value: 1}}, 1
	}
	if heldOut := r.fit(rows, target); floats.Norm(heldOut, 1) != 0 || r.Weights[0][3] <= 0 {
		t.Errorf("got the readings %v and the weights %v", heldOut, r.Weights)
	}
}

func TestMeasure(t *testing.T) {
	for _, tt := range []struct {
		name              string
		predicted, actual []float64
		want              Metrics
	}{
		{"three of four pairs in order", []float64{0.15, 0.45, 0.35, 0.85}, []float64{0, 0, 1, 1}, Metrics{0.75, 1 / math.Sqrt(5), 0.35, 0.35}},
		{"a constant at the base rate is calibrated and useless", []float64{0.5, 0.5}, []float64{0, 1}, Metrics{0.5, 0, 0.5, 0}},
		{"rates in the wrong order", []float64{1, 0.5, 0}, []float64{0.1, 0.2, 0.9}, Metrics{0, -1, 0.7, 0.7}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			list := func(m Metrics) []float64 { return []float64{m.AUC, m.Spearman, m.MAE, m.Calibration} }
			if got := Measure(tt.predicted, tt.actual); !floats.EqualApprox(list(got), list(tt.want), 1e-9) {
				t.Errorf("got %+v, want %+v", got, tt.want)
			}
		})
	}
}
