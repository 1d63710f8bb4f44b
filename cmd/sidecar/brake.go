package main

import (
	"cmp"
	"fmt"
	"slices"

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
		ctx, c, name := cmd.Context(), remote.client(), cmp.Or(remote.namespace, contract.DefaultNamespace)
		known, err := c.Namespaces(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(known.Namespaces, func(n contract.Namespace) bool { return n.Name == name }) {
			cmd.PrintErrf("Namespace %q has not been used so far; check its name.\n", name)
		}
		n, err := c.Namespace(ctx, name)
		if err == nil && len(args) > 0 {
			n, err = c.PutNamespace(ctx, name, brakeChange(args[0] == "release", *only))
		}
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, n)
		}
		learning := "off"
		if *n.Learning {
			learning = "on"
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Namespace %q is in %s mode, and learning is %s.\n", n.Name, n.Mode, learning)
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
