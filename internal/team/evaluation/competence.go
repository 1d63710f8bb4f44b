package evaluation

import (
	"context"
	"maps"
	"slices"

	"cadmas/internal/team/competence"
	"cadmas/internal/team/encoder"
	"cadmas/internal/team/probe"
)

// Competence measures Stage I, and with ablate the paper's three ablations too.
func (s Study) Competence(ctx context.Context, ablate bool) (*Table, error) {
	table := &Table{Title: "Predicted solo success, on unseen queries and unseen backbones"}
	return table, s.each(ctx, func(p *split) error {
		p.score(table, "full model", p.stageOne.Model, p.vectors, p.prints)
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
			p.score(table, variant.name, trained.Model, variant.vectors, variant.prints)
		}
		return nil
	})
}

func (p *split) score(table *Table, row string, model *competence.Model, vectors []encoder.Vector, prints map[string]probe.Fingerprint) {
	var predicted, actual []float64
	for i, task := range p.test {
		query := model.Read(vectors[i])
		for _, backbone := range p.unseen {
			if success, ran := task.Outcomes[backbone]; ran {
				predicted, actual = append(predicted, model.Estimate(query, prints[backbone]).Success), append(actual, success)
			}
		}
	}
	m := competence.Measure(predicted, actual)
	table.add(row, column{"AUC", 3}, m.AUC)
	table.add(row, column{"Spearman", 3}, m.Spearman)
	table.add(row, column{"MAE", 3}, m.MAE)
	table.add(row, column{"calibration error", 3}, m.Calibration)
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
