package main

import (
	"cmp"
	"fmt"
	"net/url"
	"os"

	"github.com/spf13/cobra"
	"gonum.org/v1/gonum/stat"

	"cadmas/internal/lab/collect"
	"cadmas/internal/team/planner"
)

func fingerprintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fingerprint MODEL",
		Short: "Register a new backbone in a team model, from the 48 probes alone",
		Long: `Register a new backbone in a team model, from the 48 probes alone.

MODEL is the file that sidecar train wrote. A sidecar that serves it picks up the
change. The same command resumes after an interruption.`,
		Example: "  sidecar fingerprint teams.json --endpoint http://127.0.0.1:8080/v1 --backbone new-model",
		Args:    cobra.ExactArgs(1),
	}
	calls, parallel := callingFlags(cmd, 0), parallelFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		model, err := planner.ReadModel(args[0])
		if err != nil {
			return err
		}
		chat, err := calls.oneChat()
		if err != nil {
			return err
		}
		job := collect.Job{Tasks: model.Probes.Tasks(), Trials: 1, Parallel: *parallel, Journal: args[0] + "." + url.QueryEscape(chat.Model) + ".trials"}
		results, tally, err := runTrials(cmd, calls, job)
		if err := cmp.Or(err, failedTrials(tally)); err != nil {
			return err
		}
		fingerprint, err := planner.Register(args[0], chat.Model, results)
		if err != nil {
			return err
		}
		for d, row := range fingerprint {
			fmt.Fprintf(cmd.OutOrStdout(), "%.1g  %3.0f%%  %s\n", row, 100*stat.Mean(row, nil), model.Probes.Domains[d].Name)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Registered %s in %s, with %.0f%% of the probes solved.\n", chat.Model, args[0], 100*fingerprint.Mean())
		return os.Remove(job.Journal) // so that the next run measures afresh
	}
	return cmd
}
