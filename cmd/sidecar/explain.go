package main

import (
	"context"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [ID]",
		Short: "Say why a decision fell as it did, and what came of it",
		Long:  "Say why a decision fell as it did, and what came of it. Without an id, explain the latest.",
		Args:  cobra.MaximumNArgs(1),
	}
	remote := remoteFlags(cmd)
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		find := remote.client().LatestDecision
		if len(args) == 1 {
			find = func(ctx context.Context, namespace string) (contract.Record, error) {
				return remote.client().FindDecision(ctx, namespace, args[0])
			}
		}
		record, err := find(cmd.Context(), remote.namespace)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, record)
		}
		return explain.WriteDecision(cmd.OutOrStdout(), record)
	}
	return cmd
}
