package main

import (
	"errors"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
)

func deleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete {--session NAME | --namespace NAME}",
		Short: "Erase a conversation, or delete a namespace with its agents, beliefs and decisions",
		Long: `With --session, erase a conversation's text, steps and decisions, and what triage
learned from it. Otherwise delete the whole namespace, which only an earlier export
can bring back. Both reach every sidecar of a fleet.`,
		Args: cobra.NoArgs,
	}
	remote := remoteFlags(cmd)
	session := cmd.Flags().String("session", "", "`name` of the conversation to erase")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flags().Changed("session") { // even an empty one, which must not delete the namespace
			return eraseSession(cmd, remote, *session)
		}
		if !cmd.Flags().Changed("namespace") {
			return errors.New("name a conversation with --session, or the namespace to delete with --namespace")
		}
		if err := remote.client().DeleteNamespace(cmd.Context(), remote.namespace); err != nil {
			return err
		}
		cmd.Printf("Deleted the namespace %q.\n", remote.namespace)
		return nil
	}
	return cmd
}

func eraseSession(cmd *cobra.Command, remote *remote, session string) error {
	if err := contract.CheckName("--session", session); err != nil {
		return err
	}
	namespace, err := remote.usedNamespace(cmd)
	if err != nil {
		return err
	}
	api := remote.client()
	known, err := api.Decisions(cmd.Context(), contract.DecisionQuery{Namespace: namespace, Session: session, Limit: 1})
	if err != nil {
		return err
	}
	if err := api.DeleteSession(cmd.Context(), contract.Erasure{Namespace: namespace, Session: session}); err != nil {
		return err
	}
	if len(known.Decisions) == 0 {
		cmd.Printf("The namespace %q had no decision in a session %q, so check both names. Anything else under them is erased.\n", namespace, session)
		return nil
	}
	cmd.Printf("Erased the session %q in the namespace %q.\n", session, namespace)
	return nil
}
