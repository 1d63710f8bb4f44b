package main

import (
	"github.com/spf13/cobra"

	"cadmas/internal/pluginhost"
)

func pluginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "plugin", Short: "Write and check taggers and judges"}
	cmd.AddCommand(&cobra.Command{
		Use:    "serve NAME",
		Short:  "Run a bundled plugin; the sidecar does this itself",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return pluginhost.ServeBundled(args[0]) },
	})
	return cmd
}
