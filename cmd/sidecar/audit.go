package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cadmas/core/mask"
	"cadmas/internal/lab/audit"
	"cadmas/internal/lab/report"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit {FILE... | --jaeger URL}",
		Short: "Find the wrong turns in recorded traces, with no running sidecar",
		Long: `Find the wrong turns in recorded traces, with no running sidecar.

FILE is OTLP JSON, a download from Jaeger's page, or a line of steps for each
conversation, and may be compressed with gzip. Personal data in the report is
masked. docs/guides/traces.md says what each framework must emit.`,
		Example: `  sidecar audit examples/traces.jsonl
  sidecar audit --jaeger http://localhost:16686 --since 7d --html audit.html`,
	}
	recorded, reporting := recordedFlags(cmd), reportingFlags(cmd)
	var file string
	configFlag(cmd, &file, "for its mask")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		settings, err := loadSettings(file)
		masker, invalid := mask.New(settings.Service.Mask)
		if err := cmp.Or(err, invalid); err != nil {
			return err
		}
		if os.Getenv("GOMEMLIMIT") == "" { // or the heap would grow to twice what a large input needs
			debug.SetMemoryLimit(900 << 20)
		}
		input, err := recorded.read(cmd, paths, masker)
		if err != nil {
			return err
		}
		step, done := progress("learning and judging", input.Work())
		result, err := audit.Run(cmd.Context(), input, step)
		if done(); err != nil {
			return err
		}
		return reporting.print(cmd, report.Audit{Result: result})
	}
	return cmd
}

// recording is the flags of a command that reads recorded conversations.
type recording struct {
	jaeger       audit.Jaeger
	since, until string
}

func recordedFlags(cmd *cobra.Command) *recording {
	var r recording
	cmd.Flags().StringVar(&r.jaeger.URL, "jaeger", "", "read traces from the Jaeger at this `URL`")
	cmd.Flags().StringVar(&r.since, "since", "24h", "with --jaeger, from this `time`: RFC 3339, or how long ago")
	cmd.Flags().StringVar(&r.until, "until", "0s", "with --jaeger, up to this `time`")
	cmd.Flags().StringSliceVar(&r.jaeger.Services, "service", nil, "with --jaeger, only these `services`")
	cmd.Args = func(cmd *cobra.Command, _ []string) error {
		if r.jaeger.URL == "" && (cmd.Flags().Changed("since") || cmd.Flags().Changed("until") || r.jaeger.Services != nil) {
			return errors.New("--since, --until and --service are for --jaeger; a file is read whole")
		}
		return nil
	}
	return &r
}

func (r *recording) read(cmd *cobra.Command, paths []string, masker mask.Masker) (*audit.Input, error) {
	r.jaeger.Since, r.jaeger.Until = timeOrAgo(r.since).Value(), timeOrAgo(r.until).Value()
	switch {
	case r.jaeger.URL == "" && len(paths) == 0:
		return nil, errors.New("name a file of traces, or give --jaeger URL")
	case r.jaeger.Since.IsZero() || !r.jaeger.Since.Before(r.jaeger.Until):
		return nil, fmt.Errorf("%q to %q is no period; give times such as 2026-03-01T09:00:00Z, or how long ago, such as 7d", r.since, r.until)
	}
	source := audit.Source{Files: paths, Jaeger: r.jaeger, Masker: masker}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bar := progressbar.DefaultBytes(-1, "reading")
		defer bar.Clear() //nolint:errcheck // it only tidies the terminal
		source.Progress = bar
	}
	return audit.Read(cmd.Context(), source)
}
