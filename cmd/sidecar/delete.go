package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete --namespace NAME",
		Short: "Delete a namespace, with its agents, beliefs and decisions",
		Long: `Delete a namespace, with its agents, beliefs and decisions, on every sidecar of a
fleet. Only an earlier export can bring it back.`,
		Args: cobra.NoArgs,
	}
	remote := remoteFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("namespace") {
			return errors.New("name the namespace to delete with --namespace")
		}
		if err := remote.client().DeleteNamespace(cmd.Context(), remote.namespace); err != nil {
			return err
		}
		cmd.Printf("Deleted the namespace %q.\n", remote.namespace)
		return nil
	}
	return cmd
}
