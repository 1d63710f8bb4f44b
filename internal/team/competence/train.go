package competence

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"cadmas/internal/encoder"
	"cadmas/internal/team/neural"
	"cadmas/internal/team/probe"
)

// Example is one query that is not a probe.
type Example struct {
	Vector encoder.Vector
	// Domain is the index of its domain, or -1.
	Domain int
	// Success maps a backbone to its success rate y on the query (Eq. 20).
	Success map[string]float64
}

// pair is a supervised instance (Eq. 21).
type pair struct {
	query       Query
	fingerprint probe.Fingerprint
	success     float64
}

const (
	leastExamples = 20
	epochs        = 12
	batchSize     = 64
	maxBatches    = 200
	minBatches    = 40
	rate          = 0.005
	decay         = 0.05
)

// Trained is a model, and what training learned about it.
type Trained struct {
	*Model
	// Validation scores it on the tenth of the queries that its layers never saw.
	Validation Metrics
	// Queries holds each example as it would read if it were new. Read would
	// flatter the examples, having been fitted to them.
	Queries []Query
}

// Train fits a model. The examples must be distinct queries in random order,
// each with an outcome of a backbone that has a fingerprint.
func Train(ctx context.Context, examples []Example, prints map[string]probe.Fingerprint, rng *rand.Rand) (Trained, error) {
	if len(examples) < leastExamples {
		return Trained{}, fmt.Errorf("only %d tasks beside the probes have an outcome of a backbone that ran every probe, and training needs %d; collect more",
			len(examples), leastExamples)
	}
	backbones := slices.Sorted(maps.Keys(prints))
	domains := len(prints[backbones[0]])
	m := newModel(domains, rng)
	queries := m.fitReader(examples, domains)
	m.FitScope(examples)
	var training, validation []pair
	for i, query := range queries {
		if pairs := examples[i].pairs(query, backbones, prints); i%10 == 0 {
			validation = append(validation, pairs...)
		} else {
			training = append(training, pairs...)
		}
	}
	if err := m.fitLayers(ctx, training, validation, rng); err != nil {
		return Trained{}, err
	}
	return Trained{m, Measure(m.predict(validation)), queries}, nil
}

func (e Example) pairs(q Query, backbones []string, prints map[string]probe.Fingerprint) []pair {
	var pairs []pair
	for _, backbone := range backbones {
		if success, ran := e.Success[backbone]; ran {
			pairs = append(pairs, pair{q, prints[backbone], success})
		}
	}
	return pairs
}

// fitReader returns each example's held-out readings.
func (m *Model) fitReader(examples []Example, domains int) []Query {
	vectors, rows := make([]encoder.Vector, len(examples)), make([]row, len(examples))
	for i, e := range examples {
		vectors[i] = e.Vector
	}
	m.Reader = newReader(vectors)
	for i, v := range vectors {
		rows[i] = m.Reader.row(v)
	}
	queries := make([]Query, len(examples))
	for k := range domains + 1 {
		target := make([]float64, len(examples))
		for i, e := range examples {
			switch k {
			case domains:
				target[i] = stat.Mean(slices.Sorted(maps.Values(e.Success)), nil)
			case e.Domain:
				target[i] = 1
			}
		}
		if mean, deviation := stat.MeanStdDev(target, nil); deviation > 0 {
			floats.AddConst(-mean, target)
			floats.Scale(1/deviation, target)
		}
		for i, reading := range m.Reader.fit(rows, target) {
			queries[i] = append(queries[i], reading)
		}
	}
	return queries
}

// fitLayers descends on the cross-entropy, and keeps the epoch that did best on
// the validation queries.
func (m *Model) fitLayers(ctx context.Context, training, validation []pair, rng *rand.Rand) error {
	var (
		tape, adam = new(neural.Tape), neural.NewAdam(m.layers(), 0, decay)
		bands      = bandsOf(training)
		batches    = min(max(len(training)/batchSize, minBatches), maxBatches)
		least      = math.Inf(1)
		best       [][]float64
	)
	for epoch := range epochs {
		if err := ctx.Err(); err != nil {
			return err
		}
		adam.Rate = rate * float64(epochs-epoch) / epochs
		for range batches {
			for i := range batchSize {
				band := bands[i%len(bands)]
				p := band[rng.IntN(len(band))]
				p.fingerprint = jumble(p.fingerprint, rng)
				// The weight undoes the balancing in expectation, which keeps p̂ calibrated.
				m.loss(tape, p, float64(len(band)*len(bands))/float64(len(training)))
				tape.Backward()
			}
			adam.Step()
		}
		if loss := logLoss(m.predict(validation)); loss < least {
			least, best = loss, nil
			for _, l := range m.layers() {
				best = append(best, slices.Clone(l.Weights))
			}
		}
	}
	for k, l := range m.layers() {
		l.Weights = best[k]
	}
	return nil
}

// bandsOf groups pairs by success rate. A batch draws evenly from the groups,
// which is appendix A.2's distribution-aware sampling.
func bandsOf(pairs []pair) [][]pair {
	bands := make([][]pair, 5)
	for _, p := range pairs {
		at := int(math.Round(p.success * float64(len(bands)-1)))
		bands[at] = append(bands[at], p)
	}
	return slices.DeleteFunc(bands, func(band []pair) bool { return len(band) == 0 })
}

// jumble redraws a fingerprint's scores within each level. With a few dozen
// backbones the layers would otherwise learn to recognize each by its exact
// pattern, which says nothing of a new one.
func jumble(f probe.Fingerprint, rng *rand.Rand) probe.Fingerprint {
	jumbled := make(probe.Fingerprint, len(f))
	for d, row := range f {
		jumbled[d] = make([]float64, len(row))
		perCell := len(row) / probe.Levels
		for j := range row {
			jumbled[d][j] = row[j/perCell*perCell+rng.IntN(perCell)]
		}
	}
	return jumbled
}

func (m *Model) loss(t *neural.Tape, p pair, weight float64) float64 {
	_, logit := m.forward(t, p.query, p.fingerprint)
	predicted := neural.Sigmoid(logit.Value[0])
	logit.Grad[0] = weight * (predicted - p.success)
	return weight * crossEntropy(predicted, p.success)
}

func (m *Model) predict(pairs []pair) (predicted, actual []float64) {
	for _, p := range pairs {
		predicted, actual = append(predicted, m.Estimate(p.query, p.fingerprint).Success), append(actual, p.success)
	}
	return predicted, actual
}
