package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"cadmas/internal/contract"
)

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Give a running sidecar what `sidecar export` wrote, whole or not at all",
		Long: `Give a running sidecar what ` + "`sidecar export`" + ` wrote, whole or not at all.
For the standard input, give - as FILE.`,
		Args: cobra.MaximumNArgs(1),
	}
	var query contract.ImportQuery
	remote, asJSON := serverFlag(cmd), jsonFlag(cmd)
	cmd.Flags().StringVarP(&query.Namespace, "namespace", "n", "", "new `name` for the one namespace in the file")
	cmd.Flags().BoolVar(&query.Replace, "replace", false, "discard the agents and outcomes that the namespaces have")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return errors.New("name the file to import, or - for the standard input")
		}
		in := cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			if info, err := file.Stat(); err == nil && info.IsDir() {
				return fmt.Errorf("%s is a folder; give a file that `sidecar export` wrote", args[0])
			}
			in = file
		}
		imported, err := remote.client().Import(cmd.Context(), in, query)
		switch {
		case err != nil:
			return fmt.Errorf("import %s: %w", args[0], err)
		case *asJSON:
			return printJSON(cmd, imported)
		case len(imported.Namespaces) == 0:
			fmt.Fprintln(cmd.OutOrStdout(), "The export holds no namespace, so nothing changed.")
		}
		for _, n := range imported.Namespaces {
			fmt.Fprintf(cmd.OutOrStdout(), "Imported namespace %q: %s and %s.\n", n.Name, counted(n.Cells, "cell"), counted(n.Agents, "registered agent"))
		}
		return nil
	}
	return cmd
}
