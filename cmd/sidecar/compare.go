package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cadmas/core"
	"cadmas/internal/config"
	"cadmas/internal/lab/episode"
	"cadmas/internal/sidecar"
)

// comparing is the flags that replay and simulate share.
type comparing struct {
	*reporting
	policies     []string
	seeds        uint
	seed         uint64
	from, config string
}

func comparingFlags(cmd *cobra.Command, seedsUsage string) *comparing {
	c := comparing{reporting: reportingFlags(cmd)}
	flags := cmd.Flags()
	flags.StringSliceVar(&c.policies, "policy", nil,
		"`names` of the policies to compare, or all; options follow a name, as in cadmas:gamma=0.1 ("+strings.Join(core.Policies(), ", ")+")")
	flags.UintVar(&c.seeds, "seeds", 0, seedsUsage)
	flags.Uint64Var(&c.seed, "seed", 1, "the first seed's `number`")
	flags.StringVar(&c.from, "from", "", "`who` holds each task: an agent, or fixed, rotating or previous")
	flags.StringVar(&c.config, "config", os.Getenv("CADMAS_CONFIG"), "YAML `file` of settings, as for serve")
	cmd.PreRunE = func(*cobra.Command, []string) error { return c.check() }
	return &c
}

// check refuses before a long run what would fail after it.
func (c *comparing) check() error {
	if c.seeds > episode.MaxSeeds {
		return fmt.Errorf("--seeds is %d, and the limit is %d", c.seeds, episode.MaxSeeds)
	}
	return c.reporting.check()
}

func (c *comparing) settings() (sidecar.Settings, error) { return loadSettings(c.config) }

// loadSettings reads a file of settings, if one is named, and the environment.
func loadSettings(file string) (sidecar.Settings, error) {
	settings := sidecar.DefaultSettings()
	_, err := config.Load(&settings, config.Sources{File: file, Environ: os.Environ()})
	return settings, err
}

func (c *comparing) compare(cmd *cobra.Command, cases []episode.Case) ([]episode.Comparison, error) {
	steps := 0
	for _, one := range cases {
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

// progress draws a bar on standard error, if that is a terminal.
func progress(doing string, steps int) (step, done func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}, func() {}
	}
	bar := progressbar.NewOptions(steps, progressbar.OptionSetDescription(doing), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return func() { _ = bar.Add(1) }, func() { _ = bar.Finish() }
}
