package topology

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"cadmas/core"
	"cadmas/internal/team/neural"
)

const (
	// costWeight is λ (Eq. 18): the utility that an edge must add where y is 1.
	costWeight = 0.01
	// costFloor is y_ε (Eq. 17).
	costFloor = 0.1
	// samples is how many graphs are tried on a query. Each one's baseline is
	// the mean utility of the others, which takes the query's difficulty out of
	// the gradient.
	samples = 4
)

type generator struct {
	Node    *neural.Layer `json:"node"`
	Message *neural.Layer `json:"message"`
	Edge    *neural.Layer `json:"edge"`
}

func (g generator) layers() []*neural.Layer { return []*neural.Layer{g.Node, g.Message, g.Edge} }

// link is an allowable edge: from a member to a later one, so that no choice of
// links has a cycle.
type link struct {
	from, to int
	logit    *neural.Node
}

// probability is S_ij (Eq. 14).
func (l link) probability() float64 { return neural.Sigmoid(l.logit.Value[0]) }

func (g generator) links(t *neural.Tape, q Query, active []member) []link {
	own := make([]*neural.Node, len(active))
	for i, a := range active {
		modulated := floats.ScaleTo(make([]float64, len(a.gated)), 1+modulation*a.Activation, a.gated)    // Eq. 11
		own[i] = t.Tanh(t.Apply(g.Node, neural.Input(slices.Concat(modulated, q.Relevance, q.State)...))) // Eq. 12
	}
	// Eq. 13: one step of message passing. The anchor topology is a chain.
	nodes := make([]*neural.Node, len(active))
	for i := range active {
		near := own[max(i-1, 0):min(i+2, len(own))]
		mean := t.Mix(neural.Input(slices.Repeat([]float64{1 / float64(len(near))}, len(near))...), near...)
		nodes[i] = t.Tanh(t.Apply(g.Message, t.Concat(own[i], mean)))
	}
	var links []link
	for to, b := range nodes {
		for from, a := range nodes[:to] {
			links = append(links, link{from, to, t.Apply(g.Edge, t.Concat(a, b, t.Mul(a, b)))})
		}
	}
	return links
}

// trial is a sampled graph and its utility.
type trial struct {
	kept    []bool
	utility float64
}

// graphLoss is Eq. 18, with the utility term in the form whose gradient is the
// REINFORCE estimate.
func graphLoss(links []link, trials []trial, success float64) float64 {
	var loss, total float64
	for _, tried := range trials {
		total += tried.utility
	}
	n, price := float64(len(trials)), costWeight*max(success, costFloor) // Eq. 17
	for k, l := range links {
		s := l.probability()
		loss += price * s // Eq. 16
		l.logit.Grad[0] = price * s * (1 - s)
		for _, tried := range trials {
			advantage := (tried.utility - (total-tried.utility)/(n-1)) / n
			likelihood, slope := 1-s, -s
			if tried.kept[k] {
				likelihood, slope = s, 1-s
			}
			loss -= advantage * math.Log(likelihood) // Eq. 15
			l.logit.Grad[0] -= advantage * slope
		}
	}
	return loss
}

// Utility runs a team on the example with this index, and returns its score.
type Utility func(example int, team core.Team) (float64, error)

// TrainGraph fits the generator on at most budget rollouts, and leaves role
// activation as it is. Examples that get one role have no graph, and cost none.
// A query whose rollout fails is passed over, unless several fail in a row.
func (m *Model) TrainGraph(ctx context.Context, examples []Example, budget int, utility Utility, rng *rand.Rand) error {
	const rate, steps, patience = 0.005, 300, 5
	tape, adam := new(neural.Tape), neural.NewAdam(m.Generator.layers(), rate, 0)
	var teamed []int
	for _, i := range rng.Perm(len(examples)) {
		if len(teamed) < budget/samples && len(m.activeRoles(examples[i].Query)) > 1 {
			teamed = append(teamed, i)
		}
	}
	batchSize := max(1, budget/samples/steps)
	for done, failures := 0, 0; done < budget/samples && len(teamed) > 0 && ctx.Err() == nil; {
		i := teamed[done%len(teamed)]
		active := m.activeRoles(examples[i].Query)
		links := m.Generator.links(tape, examples[i].Query, active)
		trials, err := m.try(active, links, func(team core.Team) (float64, error) { return utility(i, team) }, rng)
		if err == nil {
			failures = 0
			graphLoss(links, trials, examples[i].Success)
		} else if failures++; failures == min(patience, budget/samples) {
			return err
		}
		tape.Backward()
		if done++; done%batchSize == 0 {
			adam.Step()
		}
	}
	return ctx.Err()
}

func (m *Model) try(active []member, links []link, run func(core.Team) (float64, error), rng *rand.Rand) ([]trial, error) {
	trials := make([]trial, samples)
	for i := range trials {
		var chosen []link
		for _, l := range links {
			keep := rng.Float64() < l.probability()
			if trials[i].kept = append(trials[i].kept, keep); keep {
				chosen = append(chosen, l)
			}
		}
		var err error
		if trials[i].utility, err = run(m.team(active, chosen)); err != nil {
			return nil, err
		}
	}
	return trials, nil
}
