package evaluation

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/episode"
	"cadmas/internal/service"
	"cadmas/internal/team/planner"
	"cadmas/internal/team/probe"
)

const (
	firstTasks = 200
	episodes   = 10 // for each split
)

// Priors replays the first tasks of a team of unseen backbones, and counts the
// points of success that the router loses to the best of them.
func (s Study) Priors(ctx context.Context) (*Table, error) {
	table := &Table{Title: fmt.Sprintf("Points lost to the best backbone in the first %d tasks, on unseen queries and backbones", firstTasks), shared: overSplits}
	return table, s.each(ctx, func(p *split) error {
		model := p.corpus.Model(p.stageOne)
		model.Fingerprints = p.prints
		strength := probe.Strengths(s.Tasks)
		best := slices.MaxFunc(p.unseen, func(a, b string) int { return cmp.Compare(strength[a], strength[b]) })
		played := p.episodes()
		for _, source := range []string{planner.NoPrior, planner.FromFingerprint, planner.FromPrediction} {
			priors, err := planner.Open(planner.Settings{Prior: source, Encoder: s.Encoder}, slog.Default())
			if err == nil {
				err = priors.Use(model)
			}
			if err != nil {
				return err
			}
			lost, err := s.pointsLost(ctx, played, slices.Index(p.unseen, best), priors)
			if err != nil {
				return err
			}
			table.add(strings.Replace(source, planner.NoPrior, "no prior", 1), column{"points lost", 2}, lost)
		}
		return nil
	})
}

func (p *split) episodes() []episode.Episode {
	tasks := slices.DeleteFunc(slices.Clone(p.test), func(t dataset.Task) bool {
		return slices.ContainsFunc(p.unseen, func(name string) bool { _, ran := t.Outcomes[name]; return !ran })
	})
	all := make([]episode.Episode, episodes)
	for i := range all {
		e := episode.Episode{Seed: p.rng.Uint64()}
		for _, name := range p.unseen {
			e.Team = append(e.Team, episode.Member{Name: name, Declared: &contract.Agent{Backbone: name}})
		}
		for _, at := range p.rng.Perm(len(tasks))[:min(firstTasks, len(tasks))] {
			step := episode.Step{Task: contract.Task{Text: tasks[at].Text, Skill: cmp.Or(tasks[at].Skill, "general"), Context: contract.Labels{}}}
			for _, name := range p.unseen {
				step.Scores = append(step.Scores, tasks[at].Outcomes[name])
			}
			e.Steps = append(e.Steps, step)
		}
		all[i] = e
	}
	return all
}

func (s Study) pointsLost(ctx context.Context, played []episode.Episode, best int, priors *planner.Planner) (float64, error) {
	var lost float64
	for _, e := range played {
		router, err := service.InMemory(s.Service, service.Options{Planner: priors, Seed: e.Seed})
		if err != nil {
			return 0, err
		}
		moves, err := episode.Player{Router: router}.Play(ctx, e)
		if err != nil {
			return 0, err
		}
		for i, move := range moves {
			lost += 100 * (e.Steps[i].Scores[best] - e.Steps[i].Scores[move.Agent]) / float64(len(moves)*len(played))
		}
	}
	return lost, nil
}
