package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cadmas/internal/config/setting"
	"cadmas/internal/encoder"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/lab/execution"
	"cadmas/internal/lab/training"
	"cadmas/internal/team/planner"
	"cadmas/internal/team/roles"
)

// liveRollouts is the paper's 240 training queries. Simulated ones are free.
const liveRollouts = 240

func trainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train OUTCOMES",
		Short: "Train the team model on recorded outcomes",
		Long: `Train the team model on recorded outcomes: pick the probes, then fit competence,
role activation and the graph generator.

The graph generator learns from teams that --backbone really plays. With no
backbone it learns from a simulator, and the same seed gives the same file.`,
		Example: "  sidecar train outcomes.jsonl --domain math=algebra,geometry --domain code=python --out teams.json",
		Args:    cobra.ExactArgs(1),
	}
	choices, calls := trainingFlags(cmd), callingFlags(cmd, 0)
	out := cmd.Flags().StringP("out", "o", "teams.json", "model `file` to write")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tasks, err := dataset.Read(args[0])
		if err != nil {
			return err
		}
		options, err := choices.options()
		if err != nil {
			return err
		}
		earlier, err := modelToReplace(*out)
		if err != nil {
			return err
		}
		options.Report = func(line string) { fmt.Fprintln(cmd.OutOrStdout(), line) }
		if len(calls.backbones) > 0 || calls.endpoint != "" {
			stop, err := rollOutLive(cmd, calls, tasks, &options)
			if err != nil {
				return err
			}
			defer stop()
		}
		model, err := training.Train(cmd.Context(), tasks, options)
		if err != nil {
			return err
		}
		for _, name := range model.Inherit(earlier) {
			options.Report(fmt.Sprintf("The probes have changed, so %s needs `sidecar fingerprint` again.", name))
		}
		if err := model.Write(*out); err != nil {
			return err
		}
		options.Report(fmt.Sprintf("Wrote %s. Serve it with the setting teams.model.", *out))
		return nil
	}
	return cmd
}

// modelToReplace returns the model at path, or nil if there is no file. It
// refuses before training what would fail, or destroy another file, after it.
func modelToReplace(path string) (*planner.Model, error) {
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return nil, fmt.Errorf("--out: %w; make that folder first", err)
	}
	model, err := planner.ReadModel(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("--out would overwrite %s, which is no team model that this sidecar reads; name another file, or remove it", path)
	}
	return model, nil
}

// rollOutLive has training run real teams.
func rollOutLive(cmd *cobra.Command, calls *calling, tasks []dataset.Task, options *training.Options) (stop func(), err error) {
	live := execution.Live{Prompts: options.Pool.Prompts()}
	if live.Chats, err = calls.chats(); err != nil {
		return nil, err
	}
	if live.Grade, stop, err = calls.grader(cmd, tasks...); err != nil {
		return nil, err
	}
	if !cmd.Flags().Changed("rollouts") {
		options.Rollouts = liveRollouts
	}
	done, spent, show := 0, 0, meter(cmd, "rollouts")
	options.Runner, options.Backbones = live, slices.Sorted(maps.Keys(live.Chats))
	options.Progress = func(tokens int) {
		done, spent = done+1, spent+tokens
		show(done, options.Rollouts, spent)
	}
	return stop, nil
}

// trainingChoices is the flags of a command that trains a team model.
type trainingChoices struct {
	training.Options
	domains []string
	roles   string
	encoder encoder.Settings
}

func trainingFlags(cmd *cobra.Command) *trainingChoices {
	var c trainingChoices
	flags := cmd.Flags()
	flags.Uint64Var(&c.Seed, "seed", 1, "seed of every random choice")
	flags.StringArrayVar(&c.domains, "domain", nil, "`NAME=SKILL,SKILL`, up to four times; by default skills are grouped by their outcomes")
	flags.StringArrayVar(&c.Probes.Anchors, "anchor", nil, "`name` of a backbone that sets the probes' levels, four times; by default they are spread by rank")
	flags.StringVar(&c.roles, "roles", "", "YAML `file` of roles, in place of the built-in pool")
	flags.IntVar(&c.Rounds, "rounds", 1, "times that a team's roles speak")
	flags.IntVar(&c.Rollouts, "rollouts", 20_000, fmt.Sprintf("teams to try for the graph generator; real ones default to %d", liveRollouts))
	flags.StringVar(&c.encoder.URL, "encoder-url", "", "base `URL` of an embeddings endpoint, in place of the built-in encoder")
	flags.StringVar(&c.encoder.Model, "encoder-model", "", "`name` of the embedding model")
	flags.StringVar(&c.encoder.KeyEnv, "encoder-key-env", "", "environment `variable` that holds that endpoint's key")
	return &c
}

func (c *trainingChoices) options() (o training.Options, err error) {
	if wrong, ok := errors.AsType[*setting.Error](c.encoder.Validate()); ok {
		return o, fmt.Errorf("--encoder-%s: %s", strings.ReplaceAll(wrong.Key, "_", "-"), wrong.Problem)
	}
	if err := cmp.Or(within("rounds", c.Rounds, 1, execution.MaxRounds), within("rollouts", c.Rollouts, 4, 10_000_000)); err != nil {
		return o, err
	}
	o = c.Options
	o.Encoder, o.Probes.Domains = c.encoder.Encoder(), map[string][]string{}
	for _, given := range c.domains {
		name, skills, ok := strings.Cut(given, "=")
		if !ok {
			return o, fmt.Errorf("--domain is %q; write it as NAME=SKILL,SKILL", given)
		}
		o.Probes.Domains[name] = append(o.Probes.Domains[name], strings.Split(skills, ",")...)
	}
	o.Pool, err = roles.Read(c.roles)
	return o, err
}
