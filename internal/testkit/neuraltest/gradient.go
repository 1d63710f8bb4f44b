// Package neuraltest checks gradients numerically.
package neuraltest

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"cadmas/internal/team/neural"
)

// CheckGradient compares the gradient of every weight with a central
// difference. loss must return the loss and set Grad on its outputs.
func CheckGradient(t *testing.T, layers []*neural.Layer, loss func(*neural.Tape) float64) {
	t.Helper()
	tape := new(neural.Tape)
	loss(tape)
	tape.Backward()
	for k, layer := range layers {
		weights := slices.Clone(layer.Weights)
		want := fd.Gradient(nil, func(moved []float64) float64 {
			copy(layer.Weights, moved)
			return loss(nil)
		}, weights, &fd.Settings{Formula: fd.Central})
		copy(layer.Weights, weights)
		if floats.Norm(want, 2) == 0 {
			t.Errorf("layer %d has no effect on the loss", k)
		}
		if gap := floats.Distance(layer.Grad, want, math.Inf(1)); !(gap < 1e-7) {
			t.Errorf("layer %d: the gradient is off by up to %g", k, gap)
		}
	}
}
