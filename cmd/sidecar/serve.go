package main

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cadmas/core"
	"cadmas/internal/config"
	"cadmas/internal/sidecar"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Answer handoffs and learn from outcomes",
		Long: `Answer handoffs and learn from outcomes, until interrupted.

Flags beat CADMAS_* variables, which beat the YAML file. Nothing is required.
docs/reference/settings.md lists every setting. Tracing follows the OTEL_* variables.`,
		Args: cobra.NoArgs,
	}
	settings, flags := sidecar.DefaultSettings(), cmd.Flags()
	var file string
	configFlag(cmd, &file, "which flags and variables override")
	flags.String("listen", settings.HTTP.Listen, "`address` to serve HTTP on")
	flags.String("data", settings.Data, "`folder` that holds what was learned")
	flags.String("policy", settings.Service.Policy, "`name` of the policy: "+strings.Join(core.Policies(), ", "))
	flags.String("mode", string(settings.Service.Mode), "live, or shadow to answer what the framework proposed and only learn")
	flags.String("tagger", settings.Tagger.Plugin, "`name` of a bundled tagger, or the path of a plugin")
	flags.String("nats", "", "`URL` of a NATS server to answer on, or embedded to run one")
	flags.String("tls-cert", "", "PEM `file` with a certificate, to serve HTTPS")
	flags.String("tls-key", "", "PEM `file` with its private key")
	flags.Bool("fleet", false, "learn as one with the other sidecars on that NATS")
	flags.Bool("fleet-replace", false, "on joining, replace what the fleet knows of the namespaces imported into --data")
	flags.Bool("allow-unauthenticated", false, "serve other machines without a token")
	for flag, words := range map[string][]string{"policy": core.Policies(), "mode": {"live", "shadow"}} {
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flags are above
	}
	// Every other flag is named after its setting.
	keys := map[string]string{"tagger": "tagger.plugin", "nats": "nats.url", "tls-cert": "tls.cert", "tls-key": "tls.key"}

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		sources := config.Sources{File: file, Environ: os.Environ()}
		flags.Visit(func(f *pflag.Flag) {
			if f.Name != "config" && f.Name != "help" {
				key := cmp.Or(keys[f.Name], strings.ReplaceAll(f.Name, "-", "_"))
				sources.Flags = append(sources.Flags, config.Flag{Name: f.Name, Key: key, Value: f.Value.String()})
			}
		})
		loaded, err := config.Load(&settings, sources)
		if err != nil {
			return err
		}
		log := settings.Log.Logger(cmd.ErrOrStderr())
		for _, warning := range loaded.Unknown {
			log.Warn(warning)
		}
		return loaded.Locate(sidecar.Run(cmd.Context(), settings, log, func(url string) {
			log.Info("serving", "url", url, "policy", settings.Service.Policy, "mode", settings.Service.Mode, "data", settings.Data)
		}))
	}
	return cmd
}
