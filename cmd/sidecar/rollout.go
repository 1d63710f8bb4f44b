package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
)

func rolloutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollout",
		Short: "Set a namespace's mode, learning, share, budget and guard, or show them",
		Long: `Set a namespace's mode, learning, share, budget and guard, at once and across restarts.

The sessions outside the share keep the framework's choice, and "sidecar lift"
compares the two groups. What no flag names stays as it is.`,
		Example: `  sidecar rollout --mode live --share 0.1
  sidecar rollout --budget 0.002`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	mode := flags.String("mode", "", "`name` of the mode: live, or shadow to route nothing")
	learning := flags.Bool("learning", false, "learn from outcomes; on until you give --learning=false")
	share := flags.Float64("share", 0, "the `part` of the sessions to route, from 0 to 1")
	budget := flags.Float64("budget", 0, "the mean `cost` that a routed task may have, or 0 for no budget")
	guard := flags.Bool("guard", false, "go to shadow mode if the routed group is surely worse; on until you give --guard=false")
	return controlling(cmd, func([]string) contract.Namespace {
		return contract.Namespace{
			Mode: contract.Mode(*mode), Learning: given(cmd, "learning", learning), Share: given(cmd, "share", share), Guard: given(cmd, "guard", guard),
			Budget: given(cmd, "budget", &contract.Budget{PerTask: *budget}),
		}
	})
}

func brakeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "brake [pull | release]",
		Short:     `Stop routing and learning at once, as "rollout --mode shadow --learning=false" does, or resume both`,
		ValidArgs: []string{"pull", "release"},
		Args:      cobra.MatchAll(cobra.MaximumNArgs(1), cobra.OnlyValidArgs),
	}
	only := cmd.Flags().String("only", "", "the one `part` to pull or release: routing or learning")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *only != "" && *only != "routing" && *only != "learning" {
			return fmt.Errorf("--only is %q; use routing or learning", *only)
		}
		return nil
	}
	return controlling(cmd, func(args []string) (change contract.Namespace) {
		if len(args) == 0 {
			return change
		}
		release := args[0] == "release"
		if *only != "learning" {
			change.Mode = map[bool]contract.Mode{true: contract.Live, false: contract.Shadow}[release]
		}
		if *only != "routing" {
			change.Learning = &release
		}
		return change
	})
}

// controlling has a command make a change to a namespace's controls, unless it is empty, and print them all.
func controlling(cmd *cobra.Command, changeOf func(args []string) contract.Namespace) *cobra.Command {
	remote := remoteFlags(cmd)
	return answering(cmd, func(args []string) (contract.Namespace, error) {
		change := changeOf(args)
		name, err := remote.usedNamespace(cmd)
		if err != nil {
			return change, err
		}
		if change == (contract.Namespace{}) {
			return remote.client().Namespace(cmd.Context(), name)
		}
		change.Name = name
		if err := change.Validate(); err != nil { // JSON could not carry an infinity to the sidecar's own check
			return change, err
		}
		return remote.client().PutNamespace(cmd.Context(), name, change)
	}, writeRollout)
}

// given returns nil for a flag that was left out.
func given[T any](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}

func writeRollout(out io.Writer, n contract.Namespace) error {
	onOrOff := map[bool]string{true: "on", false: "off"}
	fmt.Fprintf(out, "Namespace %q is in %s mode, and learning is %s.\n", n.Name, n.Mode, onOrOff[*n.Learning])
	if n.GuardReason != "" {
		fmt.Fprintln(out, "The guard put it there.", n.GuardReason)
	}
	switch percent := 100 * *n.Share; {
	case n.Mode == contract.Shadow:
		fmt.Fprintf(out, "No session is routed. With --mode live, %.4g%% would be.\n", percent)
	case percent == 0:
		fmt.Fprintln(out, "No session is routed, since the share is 0.")
	case percent == 100:
		fmt.Fprintln(out, "Every session is routed, so there is no control group for the lift or the guard.")
	default:
		fmt.Fprintf(out, "%.4g%% of the sessions are routed, and the rest are the control group. The guard is %s.\n", percent, onOrOff[*n.Guard])
	}
	budget := "There is no budget."
	if n.Budget != nil {
		budget = fmt.Sprintf("The budget is %g for each routed task.", n.Budget.PerTask)
	}
	_, err := fmt.Fprintln(out, budget)
	return err
}
