package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/lab/cases"
)

// caseDecisions bounds the decisions in which cases are looked for.
const caseDecisions = 100_000

func casesCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "cases", Short: "Print the reviewed and the sure wrong turns, with some right ones, as tests for a triage", Args: cobra.NoArgs}
	remote := remoteFlags(cmd)
	format := cmd.Flags().String("format", "jsonl", "`name` of the format: jsonl, which teach and replay read, or promptfoo")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		write := map[string]func(io.Writer, []cases.Case) error{"jsonl": cases.WriteLines, "promptfoo": cases.WritePromptfoo}[*format]
		if write == nil {
			return fmt.Errorf("--format cannot be %q; use jsonl or promptfoo", *format)
		}
		namespace, err := remote.usedNamespace(cmd)
		if err != nil {
			return err
		}
		var decisions []contract.Record
		sidecar, q := remote.client(), contract.DecisionQuery{Namespace: namespace, Limit: contract.MaxPage}
		for more := true; more && len(decisions) < caseDecisions; more = q.Cursor != "" {
			page, err := sidecar.Decisions(cmd.Context(), q)
			if err != nil {
				return err
			}
			decisions, q.Cursor = append(decisions, page.Decisions...), page.Next
		}
		selected := cases.Select(decisions)
		cmd.PrintErrf("Cases found in the latest %d decisions: %d.\n", len(decisions), len(selected))
		return write(dataOutput(cmd), selected)
	}
	return cmd
}
