package main

import (
	"io"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/service/explain"
)

func beliefsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "beliefs", Short: "Show who is good at what", Args: cobra.NoArgs}
	var query contract.BeliefQuery
	remote := remoteFlags(cmd)
	cmd.Flags().StringVar(&query.Agent, "agent", "", "only the agent with this `name`")
	cmd.Flags().StringVar(&query.Skill, "skill", "", "only the skill with this `name`")
	cmd.Flags().StringVar(&query.Context, "context", "", "only contexts with these `labels`, as in difficulty=hard,tool_use=yes")
	cmd.Flags().StringVar(&query.Observer, "observer", "", "`name` of the agent whose beliefs to show, when they are local")
	return answering(cmd, func([]string) (contract.BeliefPage, error) {
		query.Namespace = remote.namespace
		beliefs, err := remote.client().AllBeliefs(cmd.Context(), query)
		return contract.BeliefPage{Beliefs: beliefs}, err
	}, func(out io.Writer, page contract.BeliefPage) error {
		if len(page.Beliefs) == 0 {
			cmd.PrintErrln(remote.client().WhyNoBeliefs(cmd.Context(), query))
			return nil
		}
		return explain.WriteBeliefs(out, page.Beliefs)
	})
}
