package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

// reporting is the flags of a command that writes a report.
type reporting struct {
	html string
	json bool
}

func reportingFlags(cmd *cobra.Command) *reporting {
	var r reporting
	cmd.Flags().StringVar(&r.html, "html", "", "also write a report with charts to this `file`")
	cmd.Flags().BoolVar(&r.json, "json", false, "print JSON instead of tables")
	return &r
}

func (r *reporting) check() error {
	if r.html == "" {
		return nil
	}
	if !strings.HasPrefix(strings.ToLower(filepath.Ext(r.html)), ".htm") {
		return fmt.Errorf("--html would overwrite %q; name a file that ends in .html", r.html)
	}
	if _, err := os.Stat(filepath.Dir(r.html)); err != nil {
		return fmt.Errorf("--html: %w; make that folder first", err)
	}
	return nil
}

// formatted is a report in its three forms.
type formatted interface {
	Text(io.Writer) error
	JSON(io.Writer) error
	HTML(io.Writer) error
}

func (r *reporting) print(cmd *cobra.Command, report formatted) error {
	write, out := report.Text, cmd.OutOrStdout()
	if r.json {
		write, out = report.JSON, dataOutput(cmd)
	}
	if err := write(out); err != nil || r.html == "" {
		return err
	}
	var page bytes.Buffer
	if err := cmp.Or(report.HTML(&page), os.WriteFile(r.html, page.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}
