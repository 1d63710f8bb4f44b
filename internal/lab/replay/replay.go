// Package replay turns recorded outcomes into episodes.
package replay

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/episode"
)

// Options say how episodes are drawn from a file. The zero value plays all
// tasks in the file's order, with all agents.
type Options struct {
	// Agents, if any, are the only ones that play.
	Agents []string
	// Team is how many agents to draw for each seed, and Tasks the most tasks to play.
	Team, Tasks uint
	Shuffle     bool
	// From is who holds each task, as [episode.Holders] takes it.
	From string
	Tags Tags
	// Labels names the metadata fields that become a task's context.
	Labels []string
	// Attempts, unless zero, is the most that are made at a task, each with a verdict.
	Attempts uint
	// Judge gives the verdicts. If it is nil they are the file's, or else exact.
	Judge *Judge
	// PassMark, unless zero, makes a success of each score that reaches it, and a failure of the rest.
	PassMark float64
	// SuccessRuns, unless zero, is what a success is worth in runs of the team's best agent.
	SuccessRuns float64
}

// Set is the playable part of a file: the tasks that all its agents ran.
type Set struct {
	// FileNotes say what was inferred about the file, and what was left out of it.
	FileNotes []string

	name    string
	options Options
	agents  []string
	tasks   []task
	// costed says that every task has a cost for every agent.
	costed bool
	// judge is nil if the verdicts are the file's.
	judge *Judge
	notes []string
}

type task struct {
	dataset.Task
	// request is what a router is told, and cell the skill and context that it was found to have.
	request contract.Task
	cell    string
}

// Read returns a set for each file.
func Read(paths []string, o Options) ([]*Set, error) {
	if err := o.checkAttempts(); err != nil {
		return nil, err
	}
	var sets []*Set
	for _, path := range paths {
		file, err := dataset.Load(path)
		if err != nil {
			return nil, err
		}
		s, err := newSet(filepath.Base(path), file.Tasks, o)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		s.FileNotes = file.Notes
		sets = append(sets, s)
	}
	for _, field := range o.Labels {
		if !slices.ContainsFunc(sets, func(s *Set) bool { return s.hasMetadata(field) }) {
			return nil, fmt.Errorf("--label: no task has the metadata field %q; check its name", field)
		}
	}
	return sets, nil
}

func newSet(name string, tasks []dataset.Task, o Options) (*Set, error) {
	s := &Set{name: name, options: o, agents: dataset.Agents(tasks)}
	if len(o.Agents) > 0 {
		s.agents = slices.Compact(slices.Sorted(slices.Values(o.Agents)))
	}
	if err := cmp.Or(o.Check(tasks), s.checkTeam()); err != nil {
		return nil, err
	}
	costed := 0
	for _, t := range tasks {
		if !s.covers(t.Outcomes) {
			continue
		}
		s.tasks = append(s.tasks, task{Task: t, request: o.Request(t)})
		if s.covers(t.Costs) {
			costed++
		}
	}
	if len(s.tasks) == 0 {
		return nil, fmt.Errorf("no task has an outcome for each of %s; a replay needs those, so choose agents that ran the same tasks with --agent", strings.Join(s.agents, ", "))
	}
	if left := len(tasks) - len(s.tasks); left > 0 {
		s.notes = append(s.notes, fmt.Sprintf("Left out: %d of %d tasks, which lack an outcome for one of %s.", left, len(tasks), strings.Join(s.agents, ", ")))
	}
	s.costed = costed == len(s.tasks)
	if !s.costed && slices.ContainsFunc(s.tasks, func(t task) bool { return len(t.Costs) > 0 }) {
		s.notes = append(s.notes, fmt.Sprintf("Costs are ignored, as %d of %d tasks lack one for some agent.", len(s.tasks)-costed, len(s.tasks)))
	}
	if s.unitCosts() {
		s.notes = append(s.notes, "Each run is taken to cost 1.")
	}
	return s, s.chooseJudge()
}

// unitCosts says that cost matters, and the file does not give it.
func (s *Set) unitCosts() bool {
	return !s.costed && (s.options.Attempts > 1 || s.options.SuccessRuns > 0)
}

func (s *Set) checkTeam() error {
	if s.options.Team > uint(len(s.agents)) {
		return fmt.Errorf("--team is %d, and there are %d agents; ask for no more", s.options.Team, len(s.agents))
	}
	if err := episode.CheckHolder(s.options.From, s.agents); err != nil {
		return fmt.Errorf("--from: %w", err)
	}
	return nil
}

func (s *Set) covers(byAgent map[string]float64) bool {
	return !slices.ContainsFunc(s.agents, func(agent string) bool { _, ok := byAgent[agent]; return !ok })
}

// Case returns the set as a case, whose description says what of the file is not used.
func (s *Set) Case(seeds int, contenders ...episode.Contender) episode.Case {
	return episode.Case{Name: s.name, About: strings.Join(s.notes, " "), Episode: s.Episode, Seeds: seeds, Contenders: contenders}
}

// order returns the tasks of an episode.
func (s *Set) order(seed uint64) []*task {
	tasks := make([]*task, len(s.tasks))
	for i := range tasks {
		tasks[i] = &s.tasks[i]
	}
	if s.options.Shuffle {
		episode.Stream(seed, "order").Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
	}
	return tasks[:min(cmp.Or(s.options.Tasks, math.MaxInt), uint(len(tasks)))]
}

func (s *Set) team(seed uint64) []episode.Member {
	drawn := episode.Stream(seed, "team").Perm(len(s.agents))[:cmp.Or(int(s.options.Team), len(s.agents))]
	slices.Sort(drawn)
	team := make([]episode.Member, len(drawn))
	for i, at := range drawn {
		team[i].Name = s.agents[at]
	}
	return team
}

// Episode draws the team and the tasks of one seed. Regret is against the
// agent that does best over these tasks, and an agent's true rate is its mean
// score over those of the same skill and context.
func (s *Set) Episode(seed uint64) episode.Episode {
	e := episode.Episode{Seed: seed, Team: s.team(seed), Attempts: int(s.options.Attempts)}
	row := func(byAgent map[string]float64) []float64 {
		values := make([]float64, len(e.Team))
		for i, member := range e.Team {
			values[i] = byAgent[member.Name]
		}
		return values
	}
	holder, judging := episode.Holders(s.options.From, e.Team, seed), episode.Stream(seed, "judge")
	for _, t := range s.order(seed) {
		step := episode.Step{Task: t.request, Context: t.cell, From: holder(), Scores: s.options.applyPassMark(row(t.Outcomes))}
		if s.costed {
			step.Costs = row(t.Costs)
		} else if s.unitCosts() {
			step.Costs = slices.Repeat([]float64{1}, len(e.Team))
		}
		if e.Attempts > 0 {
			step.Verdicts = s.verdicts(t, e.Team, judging)
		}
		e.Steps = append(e.Steps, step)
	}
	best := addHindsight(e)
	if s.options.SuccessRuns > 0 {
		for _, step := range e.Steps {
			e.SuccessValue += s.options.SuccessRuns * step.Costs[best] / float64(len(e.Steps))
		}
	}
	return e
}
