package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"golang.org/x/time/rate"

	"cadmas/internal/lab/report"
)

// unprintable matches what makes a terminal move, recolour or reorder text: the
// control characters but tab and newline, Unicode's line separators, and its
// Bidi_Control property.
var unprintable = regexp.MustCompile(`[^\P{Cc}\t\n]|[\p{Zl}\p{Zp}\x{061C}\x{200E}\x{200F}\x{202A}-\x{202E}\x{2066}-\x{2069}]`)

// printable is every command's standard output, since most print users' text.
// It shows each unprintable character as one U+FFFD, which keeps columns aligned.
type printable struct{ to io.Writer }

func (p printable) Write(text []byte) (int, error) {
	if _, err := p.to.Write(unprintable.ReplaceAllLiteral(text, []byte("\uFFFD"))); err != nil {
		return 0, err
	}
	return len(text), nil
}

// dataOutput is the standard output for what must reach a file or a program
// unchanged, such as JSON.
func dataOutput(cmd *cobra.Command) io.Writer {
	out := cmd.OutOrStdout()
	if p, ok := out.(printable); ok && !term.IsTerminal(int(os.Stdout.Fd())) {
		return p.to
	}
	return out
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON, for scripts")
}

func printJSON(cmd *cobra.Command, value any) error {
	encoder := json.NewEncoder(dataOutput(cmd))
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// reporting is the flags of a command that writes a report.
type reporting struct {
	html string
	json bool
}

func reportingFlags(cmd *cobra.Command) *reporting {
	var r reporting
	cmd.Flags().StringVar(&r.html, "html", "", "also write the report as a web page to this `file`")
	cmd.Flags().BoolVar(&r.json, "json", false, "print JSON instead of tables")
	cmd.PreRunE = func(*cobra.Command, []string) error { return r.check() }
	return &r
}

// check refuses before a long run what would fail after it.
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

func (r *reporting) print(cmd *cobra.Command, result report.Printable) (err error) {
	if r.json {
		err = json.NewEncoder(dataOutput(cmd)).Encode(result)
	} else {
		err = report.Text(cmd.OutOrStdout(), result)
	}
	if err != nil || r.html == "" {
		return err
	}
	var page bytes.Buffer
	if err := cmp.Or(report.HTML(&page, result), os.WriteFile(r.html, page.Bytes(), 0o644)); err != nil {
		return fmt.Errorf("write the report: %w", err)
	}
	return nil
}

// printLines writes each value as a line of JSON.
func printLines[T any](cmd *cobra.Command, values []T) error {
	out := json.NewEncoder(dataOutput(cmd))
	out.SetEscapeHTML(false)
	for _, value := range values {
		if err := out.Encode(value); err != nil {
			return err
		}
	}
	return nil
}

// answering has a command print what ask returns, through write or, with --json, as JSON.
func answering[T any](cmd *cobra.Command, ask func(args []string) (T, error), write func(io.Writer, T) error) *cobra.Command {
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		answer, err := ask(args)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(cmd, answer)
		}
		return write(cmd.OutOrStdout(), answer)
	}
	return cmd
}

func counted(n int, thing string) string { return fmt.Sprint(n, " ", english.PluralWord(n, thing, "")) }

// printNotes says what was inferred about a file, and what was left out of it.
func printNotes(cmd *cobra.Command, path string, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", path, note)
	}
}

// progress draws a bar on standard error, if that is a terminal.
func progress(doing string, steps int) (step, done func()) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		return func() {}, func() {}
	}
	bar := progressbar.NewOptions(steps, progressbar.OptionSetDescription(doing), progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionShowCount(), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return func() { _ = bar.Add(1) }, func() { _ = bar.Finish() }
}

// meter prints the progress of paid work, and the tokens that it has taken, every few seconds.
func meter(cmd *cobra.Command, unit string) func(done, total, tokens int) {
	sometimes := rate.Sometimes{Interval: 5 * time.Second}
	return func(done, total, tokens int) {
		sometimes.Do(func() { cmd.PrintErrf("%d of %d %s, %d tokens\n", done, total, unit, tokens) })
	}
}
