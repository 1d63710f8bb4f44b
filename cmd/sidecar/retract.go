package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/xhit/go-str2duration/v2"
	"golang.org/x/term"

	"cadmas/internal/contract"
)

func retractCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retract {OUTCOME_ID... | --agent NAME --since TIME [--until TIME] [--source SOURCE]}",
		Short: "Take verdicts back, so that beliefs are what they would have been without them",
		Long: `Take verdicts back, so that beliefs are what they would have been without them.
It first shows what it will take and, in a terminal, asks whether to go on.`,
		Example: `  sidecar retract --agent coder --since 2h --source judge
  sidecar retract --agent coder --since 2026-03-01T09:00:00Z --until 2026-03-01T10:00:00Z --dry-run`,
	}
	remote, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	agent := cmd.Flags().String("agent", "", "`name` of the agent whose verdicts to take back")
	since := cmd.Flags().String("since", "", "from this `time`: RFC 3339, or how long ago, as in 90m or 2d")
	until := cmd.Flags().String("until", "", "up to this `time` (default now)")
	source := cmd.Flags().String("source", "", "only those from this `source`: human, program, judge or silence")
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what would be taken back")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		r := contract.Retraction{
			Namespace: remote.namespace, IDs: ids, Agent: *agent, Since: timeOrAgo(*since), Until: timeOrAgo(*until),
			Source: contract.Source(*source), DryRun: *dryRun || !*asJSON,
		}
		out := cmd.OutOrStdout()
		retracted, err := remote.client().Retract(cmd.Context(), r)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, retracted)
		}
		if printRetraction(out, retracted); *dryRun {
			return nil
		}
		if !*yes && !confirm(cmd) {
			return errors.New("nothing was retracted")
		}
		r.DryRun = false
		if retracted, err = remote.client().Retract(cmd.Context(), r); err != nil {
			return err
		}
		fmt.Fprintf(out, "Retracted %s.\n", counted(retracted.Retracted, "outcome"))
		if !retracted.Applied {
			fmt.Fprintln(out, "Beliefs will show it shortly.")
		}
		return nil
	}
	return cmd
}

func printRetraction(out io.Writer, r contract.Retracted) {
	fmt.Fprintf(out, "This takes back %s.\n", counted(r.Retracted, "outcome"))
	for _, source := range []contract.Source{contract.FromHuman, contract.FromProgram, contract.FromJudge, contract.FromSilence} {
		if passed, failed := r.Successes[source], r.Failures[source]; passed+failed > 0 {
			fmt.Fprintf(out, "  %s: %d passed, %d failed\n", source, passed, failed)
		}
	}
}

// confirm asks only a person at a terminal, so that scripts go on.
func confirm(cmd *cobra.Command) bool {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return true
	}
	cmd.PrintErr("Go on? [y/N] ")
	var answer string
	_, _ = fmt.Fscanln(cmd.InOrStdin(), &answer) // no answer means no
	return strings.HasPrefix(strings.ToLower(answer), "y")
}

// timeOrAgo leaves anything but a duration for the sidecar to read or refuse.
func timeOrAgo(text string) contract.Time {
	if ago, err := str2duration.ParseDuration(text); err == nil {
		return contract.TimeOf(time.Now().Add(-ago.Abs()))
	}
	return contract.Time(text)
}
