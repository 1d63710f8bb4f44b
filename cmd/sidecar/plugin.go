package main

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"cadmas/internal/plugin/check"
	"cadmas/internal/plugin/host"
	"cadmas/internal/plugin/scaffold"
)

func pluginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "plugin", Short: "Write and check taggers and judges"}
	cmd.AddCommand(pluginNewCommand(), pluginTestCommand(), &cobra.Command{
		Use:    "serve NAME",
		Short:  "Run a bundled plugin; the sidecar does this itself",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return host.ServeBundled(args[0]) },
	})
	return cmd
}

func pluginNewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "new tagger|judge NAME",
		Short:   "Write a plugin project, with a test, into the folder NAME",
		Example: "  sidecar plugin new tagger support --lang python",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("give a kind and a name, as in: %s", strings.TrimSpace(cmd.Example))
			}
			return nil
		},
	}
	language := cmd.Flags().String("lang", "go", "`language` of the project: go or python")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		project, err := scaffold.Write(args[1], args[0], *language)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote a %s. Its code is in %s. Next:\n\n  cd %s\n  %s\n",
			project.Kind, project.Source, args[1], strings.Join(project.Commands, "\n  "))
		return err
	}
	return cmd
}

func pluginTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test PATH|NAME [TEXT...]",
		Short: "Check a plugin against the protocol, and show what it answers",
		Long: `Check a plugin against the protocol, and show what it answers.

NAME is a bundled tagger, regex or llm, or a bundled judge, tests or judge-llm.
Each TEXT is a task for a tagger, or a result for a judge.`,
		Example: `  sidecar plugin test ./support "I want a refund"
  sidecar plugin test tests --config '{command: [python3, solution.py]}'`,
		Args: cobra.MinimumNArgs(1),
	}
	var s host.Settings
	config := cmd.Flags().String("config", "", "the plugin's config section, as `YAML`")
	cmd.Flags().StringArrayVar(&s.Env, "env", nil, "`NAME` or NAME=value for the plugin's environment; may be repeated")
	cmd.Flags().DurationVar(&s.Timeout, "timeout", 0, "longest wait for one answer (default as in serve)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := yaml.Unmarshal([]byte(*config), &s.Config); err != nil {
			return fmt.Errorf(`--config takes the plugin's own settings as YAML, such as '{keyword: refund}' or "$(cat FILE)": %w`, err)
		}
		s.Plugin = args[0]
		return check.Run(cmd.Context(), s, args[1:], cmd.OutOrStdout(), slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
	}
	return cmd
}
