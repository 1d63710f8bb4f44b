package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
)

func resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset {--agent NAME | --all}",
		Short: "Forget what was learned of one agent, or of all in a namespace",
		Long: `Forget what was learned of one agent, or of all in a namespace. The registry and
the brake stay. Only an earlier export can bring the beliefs back.`,
		Args: cobra.NoArgs,
	}
	var reset contract.Reset
	remote, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	cmd.Flags().StringVar(&reset.Agent, "agent", "", "`name` of the agent")
	cmd.Flags().BoolVar(&reset.All, "all", false, "every agent in the namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		reset.Namespace = remote.namespace
		forgotten, err := remote.client().Reset(cmd.Context(), reset)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, forgotten)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Forgot %s.\n", counted(forgotten.Cells, "cell"))
		return nil
	}
	return cmd
}
