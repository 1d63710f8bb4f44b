package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cadmas/internal/config/setting"
	"cadmas/internal/encoder"
	"cadmas/internal/lab/execution"
	"cadmas/internal/lab/training"
	"cadmas/internal/team/roles"
)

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
