package main

import (
	"io"
	"os"
	"regexp"

	"github.com/spf13/cobra"
	"golang.org/x/term"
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
