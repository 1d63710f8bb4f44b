package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/google/renameio/v2/maybe"
	"github.com/spf13/cobra"

	"cadmas/internal/lab/collect"
	"cadmas/internal/lab/dataset"
)

func collectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "collect TASKS",
		Short: "Run backbones alone on a file of tasks, and record their outcomes",
		Long: `Run backbones alone on a file of tasks, and record their outcomes.

TASKS is JSON Lines or CSV, with a text and an expected answer for each task.
Finished trials are kept beside the output, in OUT.trials. The same command
resumes after an interruption, and one with other backbones adds them.`,
		Example: "  sidecar collect tasks.csv --endpoint http://127.0.0.1:8080/v1 --backbone small --backbone large --out outcomes.jsonl",
		Args:    cobra.ExactArgs(1),
	}
	calls := callingFlags(cmd, 0.2)
	out := cmd.Flags().StringP("out", "o", "outcomes.jsonl", "`file` of recorded outcomes to write")
	trials := cmd.Flags().Int("trials", 10, "runs of each backbone on each task")
	parallel := parallelFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tasks, err := dataset.ReadUnscored(args[0])
		if err != nil {
			return err
		}
		job := collect.Job{Tasks: tasks, Trials: *trials, Parallel: *parallel, Journal: *out + ".trials"}
		_, noOutput := os.Stat(*out)
		if _, noJournal := os.Stat(job.Journal); noOutput == nil && noJournal != nil {
			return fmt.Errorf("%s exists and has no journal to resume from; name another file with --out, or remove it", *out)
		}
		results, tally, err := runTrials(cmd, calls, job)
		if err != nil {
			return err
		}
		var text bytes.Buffer
		if err := cmp.Or(dataset.Write(&text, results...), maybe.WriteFile(*out, text.Bytes(), 0o644)); err != nil {
			return fmt.Errorf("write the outcomes: %w", err)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s: %s and %s.\n", *out, counted(len(results), "task"), counted(len(dataset.Agents(results)), "backbone"))
		return failedTrials(tally)
	}
	return cmd
}

func parallelFlag(cmd *cobra.Command) *int {
	return cmd.Flags().Int("parallel", 4, "calls to have under way at once")
}

// runTrials completes a job from the flags, runs it, and says what it took.
func runTrials(cmd *cobra.Command, calls *calling, job collect.Job) (_ []dataset.Task, _ collect.Tally, err error) {
	if err := errors.Join(within("trials", job.Trials, 1, 1000), within("parallel", job.Parallel, 1, 1000)); err != nil {
		return nil, collect.Tally{}, err
	}
	if job.Chats, err = calls.chats(); err != nil {
		return nil, collect.Tally{}, err
	}
	grader, stop, err := calls.grader(cmd, job.Tasks...)
	if err != nil {
		return nil, collect.Tally{}, err
	}
	defer stop()
	job.Grade, job.Judge = grader, calls.judge
	show := meter(cmd, "trials")
	job.Progress = func(t collect.Tally) { show(t.Done+t.Failed, t.Total, t.Tokens) }
	results, tally, err := collect.Run(cmd.Context(), job)
	fmt.Fprintf(cmd.OutOrStdout(), "Ran %d trials for %d tokens; %d were done before.\n", tally.Done-tally.Resumed, tally.Tokens, tally.Resumed)
	return results, tally, err
}

func failedTrials(tally collect.Tally) error {
	if tally.Failed == 0 {
		return nil
	}
	return fmt.Errorf("%d trials have no verdict and are left out; run the same command to try them again. The last was %w", tally.Failed, tally.Failure)
}
