package main

import (
	"cmp"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
	"cadmas/internal/transport/client"
)

// remote is the flags of a command that talks to a running sidecar.
type remote struct {
	url, namespace string
}

func serverFlag(cmd *cobra.Command) *remote {
	var r remote
	cmd.Flags().StringVar(&r.url, "url", cmp.Or(os.Getenv("CADMAS_URL"), client.DefaultURL), "`address` of the sidecar; its token comes from CADMAS_TOKEN")
	return &r
}

func remoteFlags(cmd *cobra.Command) *remote {
	r := serverFlag(cmd)
	cmd.Flags().StringVarP(&r.namespace, "namespace", "n", os.Getenv("CADMAS_NAMESPACE"), "`name` of the namespace")
	return r
}

func (r *remote) client() *client.Client { return client.New(r.url, os.Getenv("CADMAS_TOKEN")) }

// usedNamespace returns the namespace's name, and warns if it may be mistyped.
func (r *remote) usedNamespace(cmd *cobra.Command) (string, error) {
	name := contract.NamespaceOf(r.namespace)
	known, err := r.client().Namespaces(cmd.Context())
	if err == nil && !slices.ContainsFunc(known.Namespaces, func(n contract.Namespace) bool { return n.Name == name }) {
		cmd.PrintErrf("Namespace %q has not been used so far; check its name.\n", name)
	}
	return name, err
}

// eachDecision gives visit the namespace's decisions, the newest first, for as long as it asks for more.
func (r *remote) eachDecision(cmd *cobra.Command, visit func(contract.Record) (more bool)) error {
	sidecar := r.client()
	defer sidecar.Close()
	for q := (contract.DecisionQuery{Namespace: r.namespace, Limit: contract.MaxPage}); ; {
		page, err := sidecar.Decisions(cmd.Context(), q)
		if err != nil {
			return err
		}
		for _, d := range page.Decisions {
			if !visit(d) {
				return nil
			}
		}
		if q.Cursor = page.Next; q.Cursor == "" {
			return nil
		}
	}
}
