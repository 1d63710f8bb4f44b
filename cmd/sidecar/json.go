package main

import (
	"encoding/json"

	"github.com/spf13/cobra"
)

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON, for scripts")
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(dataOutput(cmd))
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
