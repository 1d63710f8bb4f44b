package main

import (
	"fmt"
	"io"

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
	remote := remoteFlags(cmd)
	cmd.Flags().StringVar(&reset.Agent, "agent", "", "`name` of the agent")
	cmd.Flags().BoolVar(&reset.All, "all", false, "every agent in the namespace")
	return answering(cmd, func([]string) (contract.Forgotten, error) {
		reset.Namespace = remote.namespace
		return remote.client().Reset(cmd.Context(), reset)
	}, func(out io.Writer, forgotten contract.Forgotten) error {
		_, err := fmt.Fprintf(out, "Forgot %s.\n", counted(forgotten.Cells, "cell"))
		return err
	})
}
