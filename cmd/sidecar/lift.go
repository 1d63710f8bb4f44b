package main

import (
	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/lab/report"
)

func liftCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lift",
		Short: "Compare the routed sessions with the control group",
		Long: `Compare the routed sessions with the control group, and say whether routing helps.

There are two groups once "sidecar rollout --share" is between 0 and 1. The
intervals stay valid however often you look.`,
		Example: "  sidecar lift --success-value 0.5 --html lift.html",
		Args:    cobra.NoArgs,
	}
	remote, output := remoteFlags(cmd), reportingFlags(cmd)
	value := cmd.Flags().Float64("success-value", 0, "what a success is worth in `money`, or 0 to leave cost out; by default that of the latest decisions")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		query := contract.LiftQuery{SuccessValue: given(cmd, "success-value", value)}
		if err := contract.CheckSuccessValue("--success-value", query.SuccessValue); err != nil {
			return err
		}
		if query.Namespace, err = remote.usedNamespace(cmd); err != nil {
			return err
		}
		lift, err := remote.client().Lift(cmd.Context(), query)
		if err != nil {
			return err
		}
		return output.print(cmd, report.Lift(lift))
	}
	return cmd
}
