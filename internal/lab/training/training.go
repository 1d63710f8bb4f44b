// Package training runs the stages that turn recorded outcomes into a team
// model: probes, competence, role activation and the graph generator, each on
// the frozen result of the one before.
package training

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"cadmas/internal/encoder"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/execution"
	"cadmas/internal/team/competence"
	"cadmas/internal/team/planner"
	"cadmas/internal/team/probe"
	"cadmas/internal/team/roles"
)

// Options are the user's choices.
type Options struct {
	Seed    uint64
	Probes  probe.Options
	Encoder encoder.Encoder
	Pool    roles.Pool
	Rounds  int
	// Rollouts is how many teams the graph generator may try.
	Rollouts int
	// Runner runs them with Backbones. If it is nil the simulator does, with all.
	Runner    execution.Runner
	Backbones []string
	// Report is told of each stage, and Progress of each rollout's tokens. Either may be nil.
	Report   func(line string)
	Progress func(tokens int)
}

func (o Options) reportf(format string, args ...any) {
	if o.Report != nil {
		o.Report(fmt.Sprintf(format, args...))
	}
}

// stream gives each stage random numbers of its own.
func (o Options) stream(stage uint64) *rand.Rand { return rand.New(rand.NewPCG(o.Seed, stage)) }

// Train runs every stage. With the simulator, the same tasks and options give
// the same model.
func Train(ctx context.Context, tasks []dataset.Task, o Options) (*planner.Model, error) {
	corpus, err := Prepare(ctx, tasks, o)
	if err != nil {
		return nil, err
	}
	stageOne, err := corpus.Competence(ctx)
	if err != nil {
		return nil, err
	}
	stageTwo, err := corpus.Topology(ctx, corpus.Cases(stageOne))
	if err != nil {
		return nil, err
	}
	model := corpus.Model(stageOne)
	model.Topology = stageTwo
	return model, nil
}

// Corpus is recorded outcomes made ready for training.
type Corpus struct {
	Probes       probe.Set
	Fingerprints map[string]probe.Fingerprint
	// Examples are the queries that are not probes, and tasks their sources.
	Examples    []competence.Example
	tasks       []dataset.Task
	roleVectors []encoder.Vector
	options     Options
}

// Distinct returns the first task with each text, in random order, so that any
// split of them is query-disjoint. It drops those with no text.
func Distinct(tasks []dataset.Task, rng *rand.Rand) []dataset.Task {
	seen := map[string]bool{"": true}
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t dataset.Task) bool {
		text := strings.TrimSpace(t.Text)
		repeat := seen[text]
		seen[text] = true
		return repeat
	})
	rng.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	return tasks
}

// Prepare picks the probes, takes the fingerprints and encodes the rest.
func Prepare(ctx context.Context, all []dataset.Task, o Options) (*Corpus, error) {
	tasks := Distinct(all, o.stream(0))
	if len(tasks) == 0 {
		return nil, errors.New("no task has a text, and competence is predicted from it; add a text column")
	}
	if len(tasks) < len(all) {
		o.reportf("Left out %s whose text is empty or repeats another's.", english.Plural(len(all)-len(tasks), "task", ""))
	}
	set, notes, err := probe.Select(tasks, o.Probes)
	if err != nil {
		return nil, err
	}
	c := &Corpus{Probes: set, Fingerprints: set.Fingerprints(tasks), options: o}
	o.reportf("Anchors, weakest first: %s.", strings.Join(set.Anchors, ", "))
	for _, domain := range set.Domains {
		o.reportf("Domain %s: %d probes.", domain.Name, len(domain.Probes))
	}
	for _, note := range notes {
		o.reportf("Short cell: %s.", note)
	}
	for _, backbone := range dataset.Agents(tasks) {
		if c.Fingerprints[backbone] == nil {
			o.reportf("Left out %s, which did not run every probe; register it with `sidecar fingerprint`.", backbone)
		}
	}
	for _, backbone := range o.Backbones {
		if c.Fingerprints[backbone] == nil {
			return nil, fmt.Errorf("rollouts need the solo outcomes of %q, probes included; collect them, or choose among %q",
				backbone, slices.Sorted(maps.Keys(c.Fingerprints)))
		}
	}
	return c, c.encode(ctx, set.Without(tasks))
}

func (c *Corpus) encode(ctx context.Context, tasks []dataset.Task) error {
	texts := c.options.Pool.Texts()
	for _, task := range tasks {
		task.Outcomes = maps.Clone(task.Outcomes)
		maps.DeleteFunc(task.Outcomes, func(backbone string, _ float64) bool { return c.Fingerprints[backbone] == nil })
		if len(task.Outcomes) > 0 {
			c.tasks, texts = append(c.tasks, task), append(texts, task.Text)
		}
	}
	c.options.reportf("Encoding %d queries with %s.", len(c.tasks), c.options.Encoder.Name())
	vectors, err := c.options.Encoder.Encode(ctx, texts...)
	if err != nil {
		return err
	}
	c.roleVectors, vectors = vectors[:len(c.options.Pool.Roles)], vectors[len(c.options.Pool.Roles):]
	for i, task := range c.tasks {
		c.Examples = append(c.Examples, competence.Example{Vector: vectors[i], Domain: c.Probes.DomainOf(task.Skill), Success: task.Outcomes})
	}
	return nil
}

// Competence trains Stage I.
func (c *Corpus) Competence(ctx context.Context) (competence.Trained, error) {
	trained, err := competence.Train(ctx, c.Examples, c.Fingerprints, c.options.stream(1))
	if v := trained.Validation; err == nil {
		c.options.reportf("Competence of %d backbones, on validation queries: AUC %.3f, Spearman %.3f, MAE %.3f, calibration error %.3f.",
			len(c.Fingerprints), v.AUC, v.Spearman, v.MAE, v.Calibration)
	}
	return trained, err
}

// Model returns the model file's contents, with Stage II still untrained.
func (c *Corpus) Model(stageOne competence.Trained) *planner.Model {
	return &planner.Model{
		Version: planner.Version, Seed: c.options.Seed, Encoder: c.options.Encoder.Name(), Simulated: c.options.Runner == nil,
		Validation: stageOne.Validation, Probes: c.Probes, Fingerprints: c.Fingerprints,
		Competence: stageOne.Model, Topology: c.untrained(), RoleVectors: c.roleVectors,
	}
}
