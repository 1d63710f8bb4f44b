package neural

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Layer is an affine map.
type Layer struct {
	// Weights holds a row for each output: a weight for each input, then the bias.
	Weights []float64 `json:"weights"`
	// Grad is the gradient gathered since the last step, in the same layout.
	Grad []float64 `json:"-"`
}

// NewLayer returns a layer with Glorot's random weights.
func NewLayer(in, out int, rng *rand.Rand) *Layer {
	l := &Layer{make([]float64, out*(in+1)), make([]float64, out*(in+1))}
	for i := range l.Weights {
		if i%(in+1) < in {
			l.Weights[i] = rng.NormFloat64() * math.Sqrt(2/float64(in+out))
		}
	}
	return l
}

// Diagonal returns a layer that starts by passing on its first out inputs, times gain.
func Diagonal(in, out int, gain float64) *Layer {
	l := &Layer{make([]float64, out*(in+1)), make([]float64, out*(in+1))}
	for i := range out {
		l.Weights[i*(in+1)+i] = gain
	}
	return l
}

// SameShape reports whether stored layers have the sizes of freshly made ones.
func SameShape(stored, fresh []*Layer) bool {
	return slices.EqualFunc(stored, fresh, func(a, b *Layer) bool { return a != nil && len(a.Weights) == len(b.Weights) })
}

// Apply maps x through the layer.
func (t *Tape) Apply(l *Layer, x *Node) *Node {
	in := len(x.Value)
	y := zeros(len(l.Weights) / (in + 1))
	for i := range y.Value {
		row := l.Weights[i*(in+1):]
		y.Value[i] = floats.Dot(row[:in], x.Value) + row[in]
	}
	t.record(func() {
		for i, g := range y.Grad {
			row, grad := l.Weights[i*(in+1):], l.Grad[i*(in+1):]
			floats.AddScaled(x.Grad, g, row[:in])
			floats.AddScaled(grad[:in], g, x.Value)
			grad[in] += g
		}
	})
	return y
}

// Adam is the optimizer of Kingma and Ba, with decoupled weight decay.
type Adam struct {
	// Rate may be changed between steps.
	Rate          float64
	decay         float64
	layers        []*Layer
	mean, squared [][]float64
	steps         float64
}

// NewAdam returns an optimizer for layers.
func NewAdam(layers []*Layer, rate, decay float64) *Adam {
	a := &Adam{Rate: rate, decay: decay, layers: layers}
	for _, l := range layers {
		a.mean = append(a.mean, make([]float64, len(l.Weights)))
		a.squared = append(a.squared, make([]float64, len(l.Weights)))
	}
	return a
}

// Step moves the weights against their gradient, and clears it.
func (a *Adam) Step() {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	a.steps++
	rate := a.Rate * math.Sqrt(1-math.Pow(beta2, a.steps)) / (1 - math.Pow(beta1, a.steps))
	for k, l := range a.layers {
		mean, squared := a.mean[k], a.squared[k]
		for i, g := range l.Grad {
			mean[i] = beta1*mean[i] + (1-beta1)*g
			squared[i] = beta2*squared[i] + (1-beta2)*g*g
			l.Weights[i] -= rate*mean[i]/(math.Sqrt(squared[i])+epsilon) + a.Rate*a.decay*l.Weights[i]
		}
		clear(l.Grad)
	}
}
