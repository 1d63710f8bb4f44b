// Package neural is the little that the team planner's networks need: dense
// layers, reverse-mode gradients over vectors, and Adam.
package neural

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Node is a vector in a computation, and the loss's gradient with respect to it.
type Node struct {
	Value, Grad []float64
}

// Input returns a node that holds values.
func Input(values ...float64) *Node { return &Node{values, make([]float64, len(values))} }

// Tape records a computation so that it can be run backwards. A nil tape
// computes without recording and writes to no layer, so it suits concurrent use.
type Tape struct {
	steps []func()
}

// Backward adds to every layer the gradient that follows from the Grad which
// the caller set on the outputs, and empties the tape.
func (t *Tape) Backward() {
	for _, step := range slices.Backward(t.steps) {
		step()
	}
	t.steps = t.steps[:0]
}

func (t *Tape) record(step func()) {
	if t != nil {
		t.steps = append(t.steps, step)
	}
}

func zeros(n int) *Node {
	both := make([]float64, 2*n)
	return &Node{both[:n:n], both[n:]}
}

// Sigmoid is the logistic function σ.
func Sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// Sigmoid applies σ to each element.
func (t *Tape) Sigmoid(x *Node) *Node {
	return t.each(x, Sigmoid, func(y float64) float64 { return y * (1 - y) })
}

// Tanh applies tanh to each element.
func (t *Tape) Tanh(x *Node) *Node {
	return t.each(x, math.Tanh, func(y float64) float64 { return 1 - y*y })
}

// each applies f, whose slope is given as a function of its result.
func (t *Tape) each(x *Node, f, slope func(float64) float64) *Node {
	y := zeros(len(x.Value))
	for i, v := range x.Value {
		y.Value[i] = f(v)
	}
	t.record(func() {
		for i, v := range y.Value {
			x.Grad[i] += y.Grad[i] * slope(v)
		}
	})
	return y
}

// Softmax turns scores into weights that sum to 1.
func (t *Tape) Softmax(x *Node) *Node {
	y, total := zeros(len(x.Value)), floats.LogSumExp(x.Value)
	for i, v := range x.Value {
		y.Value[i] = math.Exp(v - total)
	}
	t.record(func() {
		mean := floats.Dot(y.Grad, y.Value)
		for i, v := range y.Value {
			x.Grad[i] += v * (y.Grad[i] - mean)
		}
	})
	return y
}

// Mul is the element-wise product a ⊙ b.
func (t *Tape) Mul(a, b *Node) *Node {
	y := zeros(len(a.Value))
	floats.MulTo(y.Value, a.Value, b.Value)
	t.record(func() {
		for i, g := range y.Grad {
			a.Grad[i] += g * b.Value[i]
			b.Grad[i] += g * a.Value[i]
		}
	})
	return y
}

// Dot is the inner product of a and b, as a vector of one element.
func (t *Tape) Dot(a, b *Node) *Node {
	y := Input(floats.Dot(a.Value, b.Value))
	t.record(func() {
		floats.AddScaled(a.Grad, y.Grad[0], b.Value)
		floats.AddScaled(b.Grad, y.Grad[0], a.Value)
	})
	return y
}

// Mix is the sum of rows, each times its element of weights.
func (t *Tape) Mix(weights *Node, rows ...*Node) *Node {
	y := zeros(len(rows[0].Value))
	for i, row := range rows {
		floats.AddScaled(y.Value, weights.Value[i], row.Value)
	}
	t.record(func() {
		for i, row := range rows {
			weights.Grad[i] += floats.Dot(y.Grad, row.Value)
			floats.AddScaled(row.Grad, weights.Value[i], y.Grad)
		}
	})
	return y
}

// Concat joins vectors end to end.
func (t *Tape) Concat(parts ...*Node) *Node {
	n := 0
	for _, part := range parts {
		n += len(part.Value)
	}
	y, at := zeros(n), 0
	for _, part := range parts {
		at += copy(y.Value[at:], part.Value)
	}
	t.record(func() {
		rest := y.Grad
		for _, part := range parts {
			floats.Add(part.Grad, rest[:len(part.Grad)])
			rest = rest[len(part.Grad):]
		}
	})
	return y
}
