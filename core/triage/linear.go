package triage

import (
	"math"
	"slices"
)

// linear is a multiclass AROW classifier (Crammer, Kulesza and Dredze, 2009) with
// diagonal covariance: the more often a weight has been corrected, the less it moves.
type linear struct{ weights table[weight] }

// weight is what one term says for one agent.
type weight struct {
	Agent agentID
	// Precision counts in steps of 1/precisionUnit above the prior's, which is 1.
	Precision uint16
	Mean      float32
}

const (
	// regularization is AROW's r, and precisionGain scales its precision update.
	regularization = 0.3
	precisionGain  = 10.0
	// maxPrecision keeps every weight able to follow a change.
	maxPrecision  = 16.0
	precisionUnit = 1024
	// corrections is how many wrong agents one example may push down.
	corrections = 3
	maxWeights  = 450_000
)

func (w weight) variance() float64 { return precisionUnit / (precisionUnit + float64(w.Precision)) }

// scores returns the score of each specialist on offer, given each term's weights.
func (x vector) scores(weights [][]entry[weight], o offer) []float64 {
	scores := make([]float64, len(o.ids))
	for i, c := range x {
		for _, e := range weights[i] {
			if at := o.position[e.Value.Agent]; at >= 0 {
				scores[at] += mul(c.value, float64(e.Value.Mean))
			}
		}
	}
	return scores
}

// find returns nil for a weight that is still at its prior.
func (l *linear) find(t term, agent agentID) *weight {
	entries := l.weights.get(t)
	for i := range entries {
		if entries[i].Value.Agent == agent {
			return &entries[i].Value
		}
	}
	return nil
}

// learn widens the resolver's lead over the agents that come within a margin of
// 1. It changes scores, which are those of x.
func (l *linear) learn(x vector, o offer, scores []float64, resolver int, strength float64) {
	for range corrections {
		wrong := bestBut(scores, resolver)
		if wrong < 0 || scores[resolver]-scores[wrong] >= 1 {
			break
		}
		up, down := l.variance(x, o.ids[resolver]), l.variance(x, o.ids[wrong])
		step := mul(strength, 1-scores[resolver]+scores[wrong]) / (up + down + regularization)
		l.move(x, o.ids[resolver], step, strength)
		l.move(x, o.ids[wrong], -step, strength)
		scores[resolver] += mul(step, up)
		scores[wrong] -= mul(step, down)
	}
	l.prune(maxWeights)
}

// variance returns that of an agent's score.
func (l *linear) variance(x vector, agent agentID) (sum float64) {
	for _, c := range x {
		variance := 1.0
		if w := l.find(c.term, agent); w != nil {
			variance = w.variance()
		}
		sum += mul(mul(c.value, c.value), variance)
	}
	return sum
}

func (l *linear) move(x vector, agent agentID, step, strength float64) {
	for _, c := range x {
		w := l.find(c.term, agent)
		if w == nil {
			w = l.weights.insert(c.term, weight{Agent: agent})
		}
		w.Mean += float32(mul(step*c.value, w.variance()))
		gain := mul(c.value*c.value*strength, precisionGain*precisionUnit)
		w.Precision = uint16(min(float64(w.Precision)+gain, maxPrecision*precisionUnit))
	}
}

// prune drops the quarter of the weights that are nearest to 0, if there are too many.
func (l *linear) prune(most int) {
	if l.weights.len <= most {
		return
	}
	size := func(w weight) float32 { return math.Float32frombits(math.Float32bits(w.Mean) &^ (1 << 31)) }
	var sample []float32
	for i := 0; i < len(l.weights.buckets); i += 16 {
		for _, e := range l.weights.buckets[i] {
			sample = append(sample, size(e.Value))
		}
	}
	limit := float32(math.MaxFloat32)
	if len(sample) > 0 {
		slices.Sort(sample)
		limit = sample[len(sample)/4]
	}
	l.weights.deleteFunc(func(e entry[weight]) bool { return size(e.Value) <= limit })
}

// bestBut returns the position of the highest value but for one, or -1 if there
// is no other. The first of equals wins.
func bestBut(values []float64, except int) int {
	best := -1
	for i, value := range values {
		if i != except && (best < 0 || value > values[best]) {
			best = i
		}
	}
	return best
}
