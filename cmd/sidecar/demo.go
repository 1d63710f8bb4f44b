package main

import (
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cadmas/internal/lab/demo"
	"cadmas/internal/sidecar"
)

func demoCommand() *cobra.Command {
	var opts demo.Options
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch routing improve, with simulated agents; needs no key, file or network",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := sidecar.LogSettings{Level: "warn"}.Logger(cmd.ErrOrStderr())
			return demo.Run(cmd.Context(), opts, cmd.OutOrStdout(), log)
		},
	}
	cmd.Flags().StringVar(&opts.Listen, "listen", "", "`address` to serve on (default 127.0.0.1:7480, or a free port if that is taken)")
	cmd.Flags().BoolVar(&opts.Stay, "stay", term.IsTerminal(int(os.Stdout.Fd())), "keep serving after the last task; on by default in a terminal")
	return cmd
}
