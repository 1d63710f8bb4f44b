package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
)

func brakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "brake [pull | release]",
		Short: "Stop or resume a namespace's routing and learning, or show where they stand",
		Long: `Stop or resume a namespace's routing and learning, at once and across restarts.

With the brake pulled, each handoff is answered with what the framework proposed
(shadow mode), and outcomes are recorded but never learned from. Without an
argument, nothing changes.`,
		ValidArgs: []string{"pull", "release"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	remote, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	only := cmd.Flags().String("only", "", "the one `part` to pull or release: routing or learning")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *only != "" && *only != "routing" && *only != "learning" {
			return fmt.Errorf("--only is %q; use routing or learning", *only)
		}
		var change contract.Namespace
		if len(args) > 0 {
			change = brakeChange(args[0] == "release", *only)
		}
		n, err := remote.control(cmd, change)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, n)
		}
		writeBrake(cmd.OutOrStdout(), n)
		return nil
	}
	return cmd
}

func brakeChange(release bool, only string) contract.Namespace {
	change := contract.Namespace{Mode: contract.Shadow, Learning: &release}
	if release {
		change.Mode = contract.Live
	}
	switch only {
	case "routing":
		change.Learning = nil
	case "learning":
		change.Mode = ""
	}
	return change
}

func writeBrake(out io.Writer, n contract.Namespace) {
	fmt.Fprintf(out, "Namespace %q is in %s mode, and learning is %s.\n", n.Name, n.Mode, onOrOff(*n.Learning))
	if n.GuardReason != "" {
		fmt.Fprintln(out, "The guard put it there.", n.GuardReason)
	}
}

func onOrOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}
