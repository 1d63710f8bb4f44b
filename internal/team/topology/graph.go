package topology

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"cadmas/core"
	"cadmas/internal/team/competence"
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
	// priorLogit is that of an edge before any rollout, a probability of 0.27.
	priorLogit = -1
	// standardErrors is how clearly the rollouts must show an edge to be worth its price.
	standardErrors = 2
)

type generator struct {
	Node    *neural.Layer `json:"node"`
	Message *neural.Layer `json:"message"`
	Edge    *neural.Layer `json:"edge"`
}

// newGenerator gives every edge the prior, and starts each node from its own role
// alone. The query's inputs are more and are the same for all nodes, so with
// random weights on them the nodes would be too alike to tell edges apart.
func newGenerator(roles int, rng *rand.Rand) generator {
	const roleScale = 3
	inputs := 2*roles + competence.Width
	g := generator{neural.Diagonal(inputs, hidden, 0), neural.Diagonal(2*hidden, hidden, 1), neural.Diagonal(3*hidden, 1, 0)}
	for row := range slices.Chunk(g.Node.Weights, inputs+1) {
		for i := range roles {
			row[i] = roleScale * rng.NormFloat64()
		}
	}
	g.Edge.Weights[3*hidden] = priorLogit
	return g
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

// rollout is a sampled graph and its utility.
type rollout struct {
	kept    []bool
	utility float64
}

// graphLoss is Eq. 18, with the utility term in the form whose gradient is the
// REINFORCE estimate, plus each edge's divergence from its prior times temperature.
//
// At the minimum an edge's logit is priorLogit + (gain − price) / temperature.
// Without that term the minimum lies at a probability of 0 or 1, where the graphs
// no longer differ and nothing more is learned. All edges share their weights, so
// the noise of the first rollouts would take them all to the same end.
func graphLoss(links []link, rollouts []rollout, success, temperature float64) float64 {
	var loss, total float64
	for _, r := range rollouts {
		total += r.utility
	}
	n, price := float64(len(rollouts)), costWeight*max(success, costFloor) // Eq. 17
	prior := neural.Sigmoid(priorLogit)
	for k, l := range links {
		s := l.probability()
		loss += price*s + temperature*stat.KullbackLeibler([]float64{s, 1 - s}, []float64{prior, 1 - prior}) // Eq. 16
		l.logit.Grad[0] = (price + temperature*(l.logit.Value[0]-priorLogit)) * s * (1 - s)
		for _, r := range rollouts {
			advantage := (r.utility - (total-r.utility)/(n-1)) / n
			likelihood, slope := 1-s, -s
			if r.kept[k] {
				likelihood, slope = s, 1-s
			}
			loss -= advantage * math.Log(likelihood) // Eq. 15
			l.logit.Grad[0] -= advantage * slope
		}
	}
	return loss
}

// noise is the variance of utility between rollouts on one query, as a mean over the queries.
type noise struct {
	sum, queries float64
}

func (n *noise) add(rollouts []rollout) {
	utilities := make([]float64, len(rollouts))
	for i, r := range rollouts {
		utilities[i] = r.utility
	}
	n.sum, n.queries = n.sum+stat.Variance(utilities, nil), n.queries+1
}

// temperature is that at which a plan keeps an edge if its gain exceeds its price
// by standardErrors, as a budget of rollouts can measure it.
func (n *noise) temperature(budget int) float64 {
	prior := neural.Sigmoid(priorLogit)
	return standardErrors * math.Sqrt(n.sum/n.queries/(float64(budget)*prior*(1-prior))) / -priorLogit
}

// Utility runs a team on the example with this index, and returns its score.
type Utility func(example int, team core.Team) (float64, error)

// TrainGraph fits the generator on at most budget rollouts, and leaves role
// activation as it is. Examples that get one role have no graph, and cost none.
// A query whose rollout fails is passed over, unless several fail in a row.
func (m *Model) TrainGraph(ctx context.Context, examples []Example, budget int, utility Utility, rng *rand.Rand) error {
	const rate, steps, maxFailures = 0.004, 300, 5
	tape, adam, queries := new(neural.Tape), neural.NewAdam(m.Generator.layers(), rate, 0), budget/samples
	var teamed []int
	for _, i := range rng.Perm(len(examples)) {
		if len(teamed) < queries && len(m.activeRoles(examples[i].Query)) > 1 {
			teamed = append(teamed, i)
		}
	}
	var seen noise
	batchSize := max(1, queries/steps)
	for done, failures := 0, 0; done < queries && len(teamed) > 0 && ctx.Err() == nil; {
		i := teamed[done%len(teamed)]
		active := m.activeRoles(examples[i].Query)
		links := m.Generator.links(tape, examples[i].Query, active)
		rollouts, err := m.rollOut(active, links, func(team core.Team) (float64, error) { return utility(i, team) }, rng)
		if err == nil {
			failures = 0
			seen.add(rollouts)
			graphLoss(links, rollouts, examples[i].Success, seen.temperature(budget))
		} else if failures++; failures == min(maxFailures, queries) {
			return err
		}
		tape.Backward()
		// Adam's steps are as long on noise as on signal, so only a falling rate lets the weights settle.
		adam.Rate = rate * float64(queries-done) / float64(queries)
		if done++; done%batchSize == 0 {
			adam.Step()
		}
	}
	return ctx.Err()
}

// EdgesKept counts the edges between roles in the plans for some queries, and those that they could have had.
func (m *Model) EdgesKept(examples []Example) (kept, allowed int) {
	for _, e := range examples {
		for _, l := range m.Generator.links(nil, e.Query, m.activeRoles(e.Query)) {
			if allowed++; l.probability() >= threshold {
				kept++
			}
		}
	}
	return kept, allowed
}

func (m *Model) rollOut(active []member, links []link, run func(core.Team) (float64, error), rng *rand.Rand) ([]rollout, error) {
	rollouts := make([]rollout, samples)
	for i := range rollouts {
		var chosen []link
		for _, l := range links {
			keep := rng.Float64() < l.probability()
			if rollouts[i].kept = append(rollouts[i].kept, keep); keep {
				chosen = append(chosen, l)
			}
		}
		var err error
		if rollouts[i].utility, err = run(m.team(active, chosen)); err != nil {
			return nil, err
		}
	}
	return rollouts, nil
}
