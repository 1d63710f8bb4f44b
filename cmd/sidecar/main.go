// Sidecar routes the handoffs of agent frameworks, and learns from their outcomes.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(printable{os.Stderr}, "sidecar:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "sidecar",
		Short:         "Cadmas learns which agent is good at what, and answers each handoff",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(printable{os.Stdout})
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		serveCommand(),
		replayCommand(),
		teachCommand(),
		simulateCommand(),
		demoCommand(),
		beliefsCommand(),
		explainCommand(),
		rolloutCommand(),
		liftCommand(),
		brakeCommand(),
		retractCommand(),
		resetCommand(), deleteCommand(),
		exportCommand(),
		importCommand(),
		collectCommand(),
		trainCommand(),
		fingerprintCommand(),
		teamCommand(),
		pluginCommand(),
	)
	return root
}
