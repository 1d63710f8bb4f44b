package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/xhit/go-str2duration/v2"

	"cadmas/internal/contract"
)

func retractCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retract {OUTCOME_ID... | --agent NAME --since TIME [--until TIME]}",
		Short: "Take outcomes back, so that beliefs are what they would have been without them",
		Example: `  sidecar retract --agent coder --since 2h
  sidecar retract --agent coder --since 2026-03-01T09:00:00Z --until 2026-03-01T10:00:00Z`,
	}
	remote, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	agent := cmd.Flags().String("agent", "", "`name` of the agent whose outcomes to take back")
	since := cmd.Flags().String("since", "", "from this `time`: RFC 3339, or how long ago, as in 90m or 2d")
	until := cmd.Flags().String("until", "", "up to this `time` (default now)")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		retracted, err := remote.client().Retract(cmd.Context(), contract.Retraction{
			Namespace: remote.namespace, IDs: ids, Agent: *agent, Since: timeOrAgo(*since), Until: timeOrAgo(*until),
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, retracted)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Retracted %s.\n", counted(retracted.Retracted, "outcome"))
		if !retracted.Applied {
			fmt.Fprintln(cmd.OutOrStdout(), "Beliefs will show it shortly.")
		}
		return nil
	}
	return cmd
}

// timeOrAgo leaves anything but a duration for the sidecar to read or refuse.
func timeOrAgo(text string) contract.Time {
	if ago, err := str2duration.ParseDuration(text); err == nil {
		return contract.TimeOf(time.Now().Add(-ago.Abs()))
	}
	return contract.Time(text)
}
