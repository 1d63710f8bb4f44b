package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cadmas/core"
	"cadmas/internal/lab/episode"
)

// comparing is the flags that replay and simulate share.
type comparing struct {
	*reporting
	policies, rivals []string
	seeds            uint
	seed             uint64
	from, config     string
}

func comparingFlags(cmd *cobra.Command, seedsUsage string) *comparing {
	c := comparing{reporting: reportingFlags(cmd)}
	flags := cmd.Flags()
	flags.StringSliceVar(&c.policies, "policy", nil,
		"`names` of the policies to compare, or all; options follow a name, as in cadmas:gamma=0.1 ("+strings.Join(core.Policies(), ", ")+")")
	flags.UintVar(&c.seeds, "seeds", 0, seedsUsage)
	flags.Uint64Var(&c.seed, "seed", 1, "the first seed's `number`")
	flags.StringVar(&c.from, "from", "", "`who` holds each task: an agent, or fixed, rotating or previous")
	flags.StringArrayVar(&c.rivals, "rival", nil, "also play the router in this `program`")
	configFlag(cmd, &c.config, "as for serve")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if c.seeds > episode.MaxSeeds {
			return fmt.Errorf("--seeds is %d, and the limit is %d", c.seeds, episode.MaxSeeds)
		}
		return c.check()
	}
	return &c
}

// startRivals starts the program of each --rival. The caller calls stop, even after an error.
func (c *comparing) startRivals(cmd *cobra.Command) (rivals []episode.Contender, stop func(), _ error) {
	var started []*episode.External
	stop = func() {
		for _, external := range started {
			external.Close()
		}
	}
	for _, program := range c.rivals {
		external, err := episode.StartExternal(cmd.Context(), program, cmd.ErrOrStderr())
		if err != nil {
			return nil, stop, err
		}
		started, rivals = append(started, external), append(rivals, external.Contender())
	}
	return rivals, stop, nil
}

// compare plays each case with its own contenders and the rivals.
func (c *comparing) compare(cmd *cobra.Command, cases []episode.Case) ([]episode.Comparison, error) {
	rivals, stop, err := c.startRivals(cmd)
	defer stop()
	if err != nil {
		return nil, err
	}
	steps := 0
	for i := range cases {
		one := &cases[i]
		one.Contenders = slices.Concat(one.Contenders, rivals)
		steps += one.Seeds * len(one.Contenders) * len(one.Episode(c.seed).Steps)
	}
	step, done := progress("routing", steps)
	defer done()
	var all []episode.Comparison
	for _, one := range cases {
		comparison, err := episode.Compare(cmd.Context(), one, c.seed, step)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", one.Name, err)
		}
		all = append(all, comparison)
	}
	return all, nil
}
