package main

import (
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
	return answering(cmd, func(args []string) (contract.Record, error) {
		if len(args) == 0 {
			return remote.client().LatestDecision(cmd.Context(), remote.namespace)
		}
		return remote.client().FindDecision(cmd.Context(), remote.namespace, args[0])
	}, explain.WriteDecision)
}
