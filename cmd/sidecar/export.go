package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write all that a running sidecar has learned, as JSON Lines",
		Long: `Write all that a running sidecar has learned, as JSON Lines, to FILE or to the
standard output. FILE is replaced only once the export is whole.`,
		Args: cobra.MaximumNArgs(1),
	}
	remote := serverFlag(cmd)
	cmd.Flags().StringVarP(&remote.namespace, "namespace", "n", "", "only the namespace with this `name`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		export := func(w io.Writer) error { return remote.client().Export(cmd.Context(), w, remote.namespace) }
		if len(args) == 0 || args[0] == "-" {
			return export(dataOutput(cmd))
		}
		return replaceFile(args[0], export)
	}
	return cmd
}

// replaceFile leaves the file at path as it was unless write succeeds.
func replaceFile(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name one, or leave it out to use the standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".export-*")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
