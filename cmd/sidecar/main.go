// Sidecar routes the handoffs of agent frameworks, and learns from their outcomes.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cadmas/internal/spelling"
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
	root.SetFlagErrorFunc(explainFlagError)
	root.AddCommand(
		serveCommand(),
		auditCommand(),
		replayCommand(),
		casesCommand(),
		teachCommand(),
		contextsCommand(),
		simulateCommand(),
		demoCommand(),
		beliefsCommand(),
		explainCommand(),
		rolloutCommand(),
		liftCommand(),
		brakeCommand(),
		retractCommand(),
		resetCommand(),
		deleteCommand(),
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

func explainFlagError(cmd *cobra.Command, err error) error {
	advice := fmt.Sprintf("see %s --help", cmd.CommandPath())
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is && unknown.GetSpecifiedShortnames() == "" {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		advice = spelling.Hint("--"+unknown.GetSpecifiedName(), names, advice)
	}
	if invalid, is := errors.AsType[*pflag.InvalidValueError](err); is && errors.Is(err, strconv.ErrSyntax) {
		_, usage := pflag.UnquoteUsage(invalid.GetFlag())
		return fmt.Errorf("--%s cannot be %q (%s)", invalid.GetFlag().Name, invalid.GetValue(), usage)
	}
	return fmt.Errorf("%w; %s", err, advice)
}

// release is also the Python package's version, in adapters/pyproject.toml.
const release = "0.2.0"

func version() string {
	return fmt.Sprintf("%s (%s, %s/%s)", release, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
