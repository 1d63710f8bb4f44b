package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cadmas/internal/lab/episode"
	"cadmas/internal/lab/report"
	"cadmas/internal/lab/triage"
)

// triageFlags are those that only a replay of triage takes.
func triageFlags(cmd *cobra.Command) *triage.Options {
	var o triage.Options
	cmd.Flags().StringVar(&o.Descriptions, "descriptions", "", "for triage, a JSON `file` that maps each agent to its description")
	cmd.Flags().Float64Var(&o.Accuracy, "triage-accuracy", 0.88, "for triage and conversations, the `share` of new requests that a simulated triage gets right")
	return &o
}

// checkFlags refuses a flag that would have no effect on a kind of file.
func checkFlags(cmd *cobra.Command, kind string, applies ...string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains(append(applies, "seed", "triage-accuracy", "config", "html", "json"), flag.Name) {
			err = fmt.Errorf("--%s does not apply to %s; leave it out", flag.Name, kind)
		}
	})
	return err
}

func (r replaying) replayTriage(cmd *cobra.Command, paths []string, options triage.Options) error {
	if err := checkFlags(cmd, "a log with a resolver column", "descriptions", "seeds", "rival"); err != nil {
		return err
	}
	options.Shuffle = r.seeds > 0
	var sets []triage.Set
	messages := 0
	for _, path := range paths {
		read, notes, err := triage.Read(path, options)
		if err != nil {
			return err
		}
		printNotes(cmd, path, notes)
		sets, messages = append(sets, read...), messages+len(read)*read[0].Len()
	}
	rivals, stop, err := r.startRivals(cmd)
	defer stop()
	if err != nil {
		return err
	}
	contenders := append([]episode.Contender{triage.Sidecar(r.settings.Service)}, rivals...)
	seeds := max(int(r.seeds), 1)
	step, done := progress("routing", messages*seeds*len(contenders))
	defer done()
	comparisons := make([]triage.Comparison, len(sets))
	for i, set := range sets {
		if comparisons[i], err = triage.Compare(cmd.Context(), set, contenders, r.seed, seeds, step); err != nil {
			return fmt.Errorf("%s: %w", set.Name, err)
		}
	}
	done()
	return r.print(cmd, report.NewTriage(comparisons))
}

func (r replaying) replayConversations(cmd *cobra.Command, paths []string, accuracy float64) (err error) {
	if err := checkFlags(cmd, "a file of conversations"); err != nil {
		return err
	}

	logs, steps := make([]triage.Log, len(paths)), 0
	for i, path := range paths {
		if logs[i], err = triage.ReadLog(path); err != nil {
			return err
		}
		steps += len(logs[i].Conversations) + len(logs[i].Steerable())
	}
	step, done := progress("reading", steps)
	defer done()
	result := report.NewConversations()
	for _, log := range logs {
		scores, err := log.Watch(cmd.Context(), r.settings.Service, r.seed, step)
		if err != nil {
			return fmt.Errorf("%s: %w", log.Name, err)
		}
		turns, err := log.Steer(cmd.Context(), r.settings.Service, r.seed, accuracy, step)
		if err != nil {
			return fmt.Errorf("%s: %w", log.Name, err)
		}
		result.Add(log.Name, scores, turns)
	}
	done()
	return r.print(cmd, result)
}
