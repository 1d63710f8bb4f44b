package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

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
