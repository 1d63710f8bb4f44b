// Package competence predicts how well a backbone will do alone on a query,
// from its fingerprint and the query's text. It is Stage I of the
// competence-aware orchestration paper, whose equation numbers it uses.
package competence

import (
	"math/rand/v2"
	"slices"

	"cadmas/internal/encoder"
	"cadmas/internal/team/neural"
	"cadmas/internal/team/probe"
)

// Width is the size of the shared latent space, and of an estimate's State.
const Width = 16

// Model is a trained Stage I. It is safe for concurrent use.
type Model struct {
	Reader *reader `json:"reader"`
	// Scope is nil in a file that was written without one.
	Scope *scope `json:"scope,omitempty"`
	// Prototypes is V_d, a row for each domain.
	Prototypes *neural.Layer `json:"prototypes"`
	Task       *neural.Layer `json:"task"`
	Backbone   *neural.Layer `json:"backbone"`
	Fusion     *neural.Layer `json:"fusion"`
	Proxy      *neural.Layer `json:"proxy"`
}

// Query is the task representation V_t: a reading for each domain, then the
// query's ease.
type Query []float64

// Estimate is a backbone's competence on a query.
type Estimate struct {
	// Success is p̂ (Eq. 4).
	Success float64
	// State is h_tcc (Eq. 3), on which Stage II is conditioned.
	State []float64
}

func newModel(domains int, rng *rand.Rand) *Model {
	return &Model{
		// A gentle start blends the rows, since one alone is few probes.
		Prototypes: neural.Diagonal(domains+1, domains, 0.3),
		Task:       neural.NewLayer(domains+1, Width, rng),
		Backbone:   neural.NewLayer(probe.Count/domains, Width, rng),
		Fusion:     neural.NewLayer(4*Width, Width, rng),
		Proxy:      neural.NewLayer(Width, 1, rng),
	}
}

func (m *Model) layers() []*neural.Layer {
	return []*neural.Layer{m.Prototypes, m.Task, m.Backbone, m.Fusion, m.Proxy}
}

// Fits reports whether a model that was read from a file is whole, and made for
// this many domains.
func (m *Model) Fits(domains int) bool {
	if m == nil || m.Reader == nil || len(m.Reader.Weights) != domains+1 {
		return false
	}
	short := func(row []float32) bool { return len(row) != len(m.Reader.Indexes) }
	if m.Scope != nil && slices.ContainsFunc(m.Scope.Centroids, short) {
		return false
	}
	return !short(m.Reader.Rarity) && !slices.ContainsFunc(m.Reader.Weights, short) &&
		neural.SameShape(m.layers(), newModel(domains, rand.New(rand.NewPCG(0, 0))).layers())
}

// Read prepares a query once, for any number of backbones.
func (m *Model) Read(v encoder.Vector) Query { return m.Reader.read(v) }

// Estimate returns the competence on q of the backbone with this fingerprint.
func (m *Model) Estimate(q Query, f probe.Fingerprint) Estimate {
	state, logit := m.forward(nil, q, f)
	return Estimate{neural.Sigmoid(logit.Value[0]), state.Value}
}

func (m *Model) forward(t *neural.Tape, q Query, f probe.Fingerprint) (state, logit *neural.Node) {
	vt, rows := neural.Input(q...), make([]*neural.Node, len(f))
	for d, row := range f {
		rows[d] = neural.Input(row...)
	}
	vm := t.Mix(t.Softmax(t.Apply(m.Prototypes, vt)), rows...) // Eq. 2
	ht, hm := t.Apply(m.Task, vt), t.Apply(m.Backbone, vm)
	state = t.Tanh(t.Apply(m.Fusion, t.Concat(ht, hm, t.Mix(neural.Input(1, -1), ht, hm), t.Mul(ht, hm)))) // Eq. 3
	return state, t.Apply(m.Proxy, state)
}
