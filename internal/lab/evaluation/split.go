// Package evaluation measures team planning on queries and backbones that
// training never saw.
package evaluation

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"cadmas/internal/encoder"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/training"
	"cadmas/internal/service"
	"cadmas/internal/team/competence"
	"cadmas/internal/team/probe"
)

// Study is recorded outcomes and how to train on them.
type Study struct {
	Tasks []dataset.Task
	// Options.Seed is the first split's seed. The others count up from it.
	Options training.Options
	Splits  int
	// Service and Encoder configure the sidecars that Priors and Learning play against.
	Service service.Settings
	Encoder encoder.Settings
	// Progress, if set, is called after each split.
	Progress func()
}

// split holds out a fifth of the queries and a quarter of the backbones. The
// unseen backbones are known by their results on the probes alone.
type split struct {
	options  training.Options
	rng      *rand.Rand
	corpus   *training.Corpus
	stageOne competence.Trained
	// seen is what training was given.
	seen, test []dataset.Task
	vectors    []encoder.Vector
	unseen     []string
	// prints holds the fingerprint of every backbone, seen or not.
	prints map[string]probe.Fingerprint
}

// leastBackbones leaves four anchors and two unseen backbones to compare.
const leastBackbones = 6

// each trains Stage I on every split in turn, and hands it to measure.
func (s Study) each(ctx context.Context, measure func(*split) error) error {
	if n := len(dataset.Agents(s.Tasks)); n < leastBackbones {
		return fmt.Errorf("holding backbones out takes at least %d, and there are outcomes of %d; collect more", leastBackbones, n)
	}
	return s.repeat(func(options training.Options, rng *rand.Rand) error {
		tasks, backbones := training.Distinct(s.Tasks, rng), dataset.Agents(s.Tasks)
		rng.Shuffle(len(backbones), func(i, j int) { backbones[i], backbones[j] = backbones[j], backbones[i] })
		backbones = slices.DeleteFunc(backbones, func(name string) bool { return slices.Contains(options.Probes.Anchors, name) })
		p := &split{options: options, rng: rng, test: tasks[:len(tasks)/5], unseen: backbones[:max(2, len(backbones)/4)]}
		if err := p.train(ctx, tasks[len(p.test):]); err != nil {
			return err
		}
		if i := slices.IndexFunc(p.unseen, func(name string) bool { return p.prints[name] == nil }); i >= 0 {
			return fmt.Errorf("%q did not run every probe, so it cannot be held out; use backbones that ran the same tasks", p.unseen[i])
		}
		return measure(p)
	})
}

func (s Study) repeat(run func(training.Options, *rand.Rand) error) error {
	s.Options.Encoder = memo{s.Options.Encoder, map[string]encoder.Vector{}}
	for i := range s.Splits {
		options := s.Options
		options.Seed += uint64(i)
		if err := run(options, rand.New(rand.NewPCG(options.Seed, 1<<32))); err != nil {
			return err
		}
		if s.Progress != nil {
			s.Progress()
		}
	}
	return nil
}

func (p *split) train(ctx context.Context, tasks []dataset.Task) (err error) {
	seen := slices.Clone(tasks)
	for i := range seen {
		seen[i].Outcomes = maps.Clone(seen[i].Outcomes)
		for _, backbone := range p.unseen {
			delete(seen[i].Outcomes, backbone)
		}
	}
	p.seen = seen
	if p.corpus, err = training.Prepare(ctx, seen, p.options); err != nil {
		return err
	}
	p.prints = p.corpus.Probes.Fingerprints(tasks)
	if p.stageOne, err = p.corpus.Competence(ctx); err != nil {
		return err
	}
	texts := make([]string, len(p.test))
	for i, task := range p.test {
		texts[i] = task.Text
	}
	p.vectors, err = p.options.Encoder.Encode(ctx, texts...)
	return err
}
