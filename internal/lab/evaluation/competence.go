package evaluation

import (
	"context"
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"cadmas/internal/encoder"
	"cadmas/internal/team/competence"
	"cadmas/internal/team/neural"
	"cadmas/internal/team/probe"
)

// Competence measures Stage I beside a baseline, and with ablate the paper's three ablations too.
func (s Study) Competence(ctx context.Context, ablate bool) (*Table, error) {
	table := &Table{Title: "Predicted solo success, on unseen queries and unseen backbones", shared: overSplits}
	return table, s.each(ctx, func(p *split) error {
		full := p.score(table, "full model", predictorOf(p.stageOne.Model, p.vectors, p.prints))
		compare := func(row string, predict predictor) {
			table.add(row, column{"AUC below the full model", 3}, full-p.score(table, row, predict))
		}
		compare("skill mean plus probe mean", p.baseline())
		if !ablate {
			return nil
		}
		described, err := p.descriptions(ctx)
		if err != nil {
			return err
		}
		mute := slices.Clone(p.corpus.Examples)
		for i := range mute {
			mute[i].Vector = nil
		}
		blank := map[string]probe.Fingerprint{}
		for backbone := range p.prints {
			blank[backbone] = p.fold(nil)
		}
		for _, variant := range []struct {
			name     string
			examples []competence.Example
			vectors  []encoder.Vector
			prints   map[string]probe.Fingerprint
		}{
			{"without the task", mute, make([]encoder.Vector, len(p.test)), p.prints},
			{"without the fingerprint", p.corpus.Examples, p.vectors, blank},
			{"with the name as a description", p.corpus.Examples, p.vectors, described},
		} {
			trained, err := competence.Train(ctx, variant.examples, variant.prints, p.rng)
			if err != nil {
				return err
			}
			compare(variant.name, predictorOf(trained.Model, variant.vectors, variant.prints))
		}
		return nil
	})
}

// predictor gives a backbone's chance on the test query with this index.
type predictor func(query int, backbone string) float64

func predictorOf(model *competence.Model, vectors []encoder.Vector, prints map[string]probe.Fingerprint) predictor {
	queries := make([]competence.Query, len(vectors))
	for i, v := range vectors {
		queries[i] = model.Read(v)
	}
	return func(i int, backbone string) float64 { return model.Estimate(queries[i], prints[backbone]).Success }
}

// baseline reads no text. It adds to the mean success on the query's skill how
// many more probes the backbone solved than those of training did.
func (p *split) baseline() predictor {
	var usual float64
	for _, fingerprint := range p.corpus.Fingerprints {
		usual += fingerprint.Mean() / float64(len(p.corpus.Fingerprints))
	}
	var all []float64
	bySkill := map[string][]float64{}
	for _, task := range p.seen {
		scores := slices.Sorted(maps.Values(task.Outcomes))
		all, bySkill[task.Skill] = append(all, scores...), append(bySkill[task.Skill], scores...)
	}
	overall, means := stat.Mean(all, nil), map[string]float64{}
	for skill, scores := range bySkill {
		means[skill] = stat.Mean(scores, nil)
	}
	return func(i int, backbone string) float64 {
		mean, known := means[p.test[i].Skill]
		if !known {
			mean = overall
		}
		// Squashed to a chance without ties, with a slope of 1 at a half.
		return neural.Sigmoid(4 * (mean + p.prints[backbone].Mean() - usual - 0.5))
	}
}

// predictions are set beside what happened.
type predictions struct{ predicted, actual []float64 }

func (p predictions) with(predicted, actual float64) predictions {
	return predictions{append(p.predicted, predicted), append(p.actual, actual)}
}

// score adds a row, and returns its AUC.
func (p *split) score(table *Table, row string, predict predictor) float64 {
	var all predictions
	groups := map[[2]string]predictions{}
	for i, task := range p.test {
		for _, backbone := range p.unseen {
			if success, ran := task.Outcomes[backbone]; ran {
				chance, key := predict(i, backbone), [2]string{backbone, task.Skill}
				all, groups[key] = all.with(chance, success), groups[key].with(chance, success)
			}
		}
	}
	m := competence.Measure(all.predicted, all.actual)
	table.add(row, column{"AUC", 3}, m.AUC)
	table.add(row, column{"AUC within backbone and skill", 3}, aucWithin(slices.Collect(maps.Values(groups))))
	table.add(row, column{"Spearman", 3}, m.Spearman)
	table.add(row, column{"MAE", 3}, m.MAE)
	table.add(row, column{"calibration error", 3}, m.Calibration)
	return m.AUC
}

// aucWithin is the share of all pairs of a success and a failure from one group
// that are in the right order.
func aucWithin(groups []predictions) float64 {
	var ordered, pairs float64
	for _, g := range groups {
		successes := floats.Count(func(score float64) bool { return score >= 0.5 }, g.actual)
		n := float64(successes * (len(g.actual) - successes))
		ordered, pairs = ordered+n*competence.Measure(g.predicted, g.actual).AUC, pairs+n
	}
	return ordered / pairs
}

// descriptions stands each backbone's encoded name in for its fingerprint. The
// name, with its family and size, is the only description that the data holds.
func (p *split) descriptions(ctx context.Context) (map[string]probe.Fingerprint, error) {
	names := slices.Sorted(maps.Keys(p.prints))
	vectors, err := p.options.Encoder.Encode(ctx, names...)
	described := map[string]probe.Fingerprint{}
	for i, v := range vectors {
		described[names[i]] = p.fold(v)
	}
	return described, err
}

// fold hashes a vector into the cells of a fingerprint. All probes of a cell
// get the same value, since training treats them as alike.
func (p *split) fold(v encoder.Vector) probe.Fingerprint {
	domains := len(p.corpus.Probes.Domains)
	cells := make([]float64, domains*probe.Levels)
	for _, f := range v {
		n := uint32(len(cells))
		cells[f.Index%n] += float64(f.Value) * (float64(f.Index/n%2)*2 - 1)
	}
	var scores []float64
	for _, value := range cells {
		scores = append(scores, slices.Repeat([]float64{value}, probe.Count/len(cells))...)
	}
	return slices.Collect(slices.Chunk(scores, probe.Count/domains))
}
