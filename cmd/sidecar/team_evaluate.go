package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/evaluation"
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
	var (
		study          evaluation.Study
		config         string
		choices, flags = trainingFlags(cmd), cmd.Flags()
	)
	flags.IntVar(&study.Splits, "splits", 5, "random splits to train and test on")
	solo := flags.String("solo", "", "`name` of the agent that is a single call, for escalation and learning")
	team := flags.String("team", "", "`name` of the agent that is a team, for escalation and learning")
	value := flags.Float64("success-value", 0, "what a success is worth in the unit of cost, for learning; by default the setting")
	configFlag(cmd, &config, "for priors and learning")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		settings, err := loadSettings(config)
		if err = cmp.Or(err, within("splits", study.Splits, 1, 1000), contract.CheckSuccessValue("--success-value", value)); err != nil {
			return err
		}
		if study.Options, err = choices.options(); err != nil {
			return err
		}
		if study.Tasks, err = dataset.Read(args[1]); err != nil {
			return err
		}
		if study.Service, study.Encoder = settings.Service, choices.encoder; args[0] == "learning" {
			study.Service.SuccessValue = cmp.Or(*value, study.Service.SuccessValue)
		}
		step, done := progress("splits", study.Splits)
		study.Progress = step
		report, err := runStudy(cmd.Context(), study, args[0], *solo, *team)
		if done(); err == nil {
			fmt.Fprint(cmd.OutOrStdout(), report)
		}
		return err
	}
	return cmd
}

func runStudy(ctx context.Context, study evaluation.Study, name, solo, team string) (report any, err error) {
	switch name {
	case "competence", "ablations":
		return study.Competence(ctx, name == "ablations")
	case "priors":
		return study.Priors(ctx)
	case "teams":
		sizes, results, err := study.Teams(ctx)
		return fmt.Sprint(sizes, "\n", results), err
	case "escalation", "learning":
		if solo == team || solo == "" || team == "" {
			return nil, fmt.Errorf("%s needs --solo and --team; name two of %q", name, dataset.Agents(study.Tasks))
		}
		if name == "learning" {
			return study.Learning(ctx, solo, team)
		}
		return study.Escalation(ctx, solo, team)
	}
	return nil, fmt.Errorf("there is no study %q; use competence, ablations, priors, teams, escalation or learning", name)
}
