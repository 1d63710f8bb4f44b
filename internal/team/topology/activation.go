package topology

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"

	"cadmas/internal/team/neural"
)

// The weights of Eq. 10. The anchor pulls the mean activation towards its own,
// so it must be the weaker for competence to set the size.
const (
	anchorWeight = 0.25
	budgetWeight = 1
)

// Example is a query, and the solo success rate y of one backbone on it.
type Example struct {
	Query
	Success float64
}

type activator struct {
	Task   *neural.Layer `json:"task"`
	Role   *neural.Layer `json:"role"`
	Hidden *neural.Layer `json:"hidden"`
	Out    *neural.Layer `json:"out"`
}

func (a activator) layers() []*neural.Layer { return []*neural.Layer{a.Task, a.Role, a.Hidden, a.Out} }

// activate returns A, and the gated roles h'.
func (a activator) activate(t *neural.Tape, q Query, profiles [][]float64) (activation *neural.Node, gated []*neural.Node) {
	task, state := t.Apply(a.Task, neural.Input(q.Relevance...)), neural.Input(q.State...)
	var logits []*neural.Node
	for _, profile := range profiles {
		role := neural.Input(profile...)
		h := t.Mix(t.Sigmoid(t.Dot(task, t.Apply(a.Role, role))), role) // Eq. 5
		gated = append(gated, h)
		logits = append(logits, t.Apply(a.Out, t.Tanh(t.Apply(a.Hidden, t.Concat(h, state)))))
	}
	return t.Sigmoid(t.Concat(logits...)), gated // Eq. 6
}

// loss is Eq. 10. The anchor is the relevance before projection, unlike Eq. 7:
// a target that moves with the weights can be met without regard to meaning.
func (a activator) loss(t *neural.Tape, e Example, profiles [][]float64) float64 {
	activation, _ := a.activate(t, e.Query, profiles)
	n := float64(len(profiles))
	excess := stat.Mean(activation.Value, nil) - (1 - e.Success)
	loss := budgetWeight * excess * excess // Eq. 9
	for i, value := range activation.Value {
		gap := value - e.Relevance[i]
		loss += anchorWeight * gap * gap / n // Eq. 8
		activation.Grad[i] = 2 * (anchorWeight*gap + budgetWeight*excess) / n
	}
	return loss
}

// TrainActivation fits role activation, and leaves the generator as it is.
func (m *Model) TrainActivation(ctx context.Context, examples []Example, rng *rand.Rand) error {
	const batchSize, rate = 32, 0.02
	steps := min(max(len(examples)/batchSize, 150), 1000)
	tape, adam := new(neural.Tape), neural.NewAdam(m.Activator.layers(), rate, 0)
	for step := 0; step < steps && ctx.Err() == nil; step++ {
		for range batchSize {
			m.Activator.loss(tape, examples[rng.IntN(len(examples))], m.Profiles)
			tape.Backward()
		}
		adam.Rate = rate * float64(steps-step) / float64(steps)
		adam.Step()
	}
	return ctx.Err()
}
