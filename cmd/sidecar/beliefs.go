package main

import (
	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
)

func beliefsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "beliefs", Short: "Show who is good at what", Args: cobra.NoArgs}
	var query contract.BeliefQuery
	remote, asJSON := remoteFlags(cmd), jsonFlag(cmd)
	cmd.Flags().StringVar(&query.Agent, "agent", "", "only the agent with this `name`")
	cmd.Flags().StringVar(&query.Skill, "skill", "", "only the skill with this `name`")
	cmd.Flags().StringVar(&query.Context, "context", "", "only contexts with these `labels`, as in difficulty=hard,tool_use=yes")
	cmd.Flags().StringVar(&query.Observer, "observer", "", "`name` of the agent whose beliefs to show, when they are local")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		query.Namespace = remote.namespace
		beliefs, err := remote.client().AllBeliefs(cmd.Context(), query)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, contract.BeliefPage{Beliefs: beliefs})
		case len(beliefs) == 0:
			cmd.PrintErrln(remote.client().WhyNoBeliefs(cmd.Context(), query))
			return nil
		}
		return explain.WriteBeliefs(cmd.OutOrStdout(), beliefs)
	}
	return cmd
}
