package main

import (
	"fmt"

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
		if *format != "jsonl" && *format != "promptfoo" {
			return fmt.Errorf("--format cannot be %q; use jsonl or promptfoo", *format)
		}
		if _, err := remote.usedNamespace(cmd); err != nil {
			return err
		}
		var decisions []contract.Record
		err := remote.eachDecision(cmd, func(d contract.Record) bool {
			decisions = append(decisions, d)
			return len(decisions) < caseDecisions
		})
		if err != nil {
			return err
		}
		selected := cases.Select(decisions)
		cmd.PrintErrf("Cases found in the latest %s: %d.\n", counted(len(decisions), "decision"), len(selected))
		if *format == "promptfoo" {
			return printJSON(cmd, cases.Promptfoo(selected))
		}
		return printLines(cmd, selected)
	}
	return cmd
}
