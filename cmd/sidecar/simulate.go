package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cadmas/internal/lab/report"
	"cadmas/internal/lab/scenario"
)

func simulateCommand() *cobra.Command {
	bundled := strings.Join(scenario.Bundled(), ", ")
	cmd := &cobra.Command{
		Use:   "simulate SCENARIO",
		Short: "Compare policies on simulated agents",
		Long: `Compare policies on simulated agents, through the real routing path.

SCENARIO is a YAML file, which docs/guides/simulate.md describes, or one of these:
` + bundled + ".",
		Example: `  sidecar simulate worlds --html worlds.html
  sidecar simulate table1 --print > mine.yaml && sidecar simulate mine.yaml`,
		ValidArgs: scenario.Bundled(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one scenario: a YAML file, or one of " + bundled)
			}
			return nil
		},
	}
	c := comparingFlags(cmd, "`number` of episodes for each case, instead of the scenario's")
	source := cmd.Flags().Bool("print", false, "print the scenario's file instead of running it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *source {
			text, err := scenario.Source(args[0])
			_, printErr := cmd.OutOrStdout().Write(text)
			return cmp.Or(err, printErr)
		}
		s, err := scenario.Load(args[0])
		if err != nil {
			return err
		}
		settings, err := loadSettings(c.config)
		if err != nil {
			return err
		}
		cases, err := s.Cases(settings.Service, scenario.Overrides{Policies: c.policies, Seeds: int(c.seeds), From: c.from})
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		comparisons, err := c.compare(cmd, cases)
		if err != nil {
			return err
		}
		r := report.New("Simulation of "+s.Name, comparisons)
		r.About, r.Simulated = s.About, true
		return c.print(cmd, r)
	}
	return cmd
}
