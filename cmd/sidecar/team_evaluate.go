package main

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/evaluation"
	"cadmas/internal/service"
	"cadmas/internal/team/planner"
)

func teamEvaluateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "evaluate STUDY OUTCOMES",
		Short: "Measure team planning on queries and backbones that training never saw",
		Long: `Measure team planning on queries and backbones that training never saw.

STUDY is one of:
  competence  how well solo success is predicted
  ablations   the same, beside the model without the task or the fingerprint
  priors      what fingerprints save the router in its first 200 tasks
  teams       team sizes, and simulated accuracy and tokens beside the baselines
  escalation  recorded accuracy and cost when predictions choose --solo or --team
  learning    the same when the sidecar learns to choose, with one attempt and two

Each figure is a mean over the splits, with a standard error that covers the
choice of tasks.`,
		Args: cobra.ExactArgs(2),
	}
	e := evaluating{choices: trainingFlags(cmd)}
	cmd.Flags().IntVar(&e.study.Splits, "splits", 5, "random splits to train and test on")
	cmd.Flags().StringVar(&e.solo, "solo", "", "`name` of the agent that is a single call, for escalation and learning")
	cmd.Flags().StringVar(&e.team, "team", "", "`name` of the agent that is a team, for escalation and learning")
	cmd.Flags().StringVar(&e.config, "config", os.Getenv("CADMAS_CONFIG"), "the sidecar's YAML `file`, for its settings in priors and learning")
	cmd.Flags().Float64Var(&e.successValue, "success-value", 0, "what a success is worth in the unit of cost, for learning; by default the setting")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := within("splits", e.study.Splits, 1, 1000); err != nil {
			return err
		}
		if e.study.Options, err = e.choices.options(); err != nil {
			return err
		}
		if e.study.Tasks, err = dataset.Read(args[1]); err != nil {
			return err
		}
		step, done := progress("splits", e.study.Splits)
		e.study.Progress = step
		report, err := e.run(cmd.Context(), args[0])
		if done(); err == nil {
			fmt.Fprint(cmd.OutOrStdout(), report)
		}
		return err
	}
	return cmd
}

// evaluating is the flags of `team evaluate`.
type evaluating struct {
	choices            *trainingChoices
	study              evaluation.Study
	solo, team, config string
	successValue       float64
}

func (e *evaluating) run(ctx context.Context, study string) (report any, err error) {
	switch study {
	case "competence", "ablations":
		return e.study.Competence(ctx, study == "ablations")
	case "priors":
		return e.priors(ctx)
	case "teams":
		sizes, results, err := e.study.Teams(ctx)
		return fmt.Sprint(sizes, "\n", results), err
	case "escalation", "learning":
		if e.solo == e.team || e.solo == "" || e.team == "" {
			return nil, fmt.Errorf("%s needs --solo and --team; name two of %q", study, dataset.Agents(e.study.Tasks))
		}
		if study == "learning" {
			return e.learning(ctx)
		}
		return e.study.Escalation(ctx, e.solo, e.team)
	}
	return nil, fmt.Errorf("there is no study %q; use competence, ablations, priors, teams, escalation or learning", study)
}

func (e *evaluating) learning(ctx context.Context) (*evaluation.Table, error) {
	settings, err := loadSettings(e.config)
	if err = cmp.Or(err, contract.CheckSuccessValue("--success-value", &e.successValue)); err != nil {
		return nil, err
	}
	settings.Service.SuccessValue = cmp.Or(e.successValue, settings.Service.SuccessValue)
	return e.study.Learning(ctx, e.solo, e.team, func(seed uint64) (evaluation.TeamPlanner, error) {
		return service.InMemory(settings.Service, service.Options{Seed: seed})
	})
}

func (e *evaluating) priors(ctx context.Context) (*evaluation.Table, error) {
	settings, err := loadSettings(e.config)
	if err != nil {
		return nil, err
	}
	return e.study.Priors(ctx, e.choices.encoder, func(p *planner.Planner, seed uint64) (episode.Router, error) {
		return service.InMemory(settings.Service, service.Options{Planner: p, Seed: seed})
	})
}
