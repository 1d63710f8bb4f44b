package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// meter shows the progress and token use of paid work: as a bar on a terminal,
// and as a line now and then in a log.
type meter struct {
	out   io.Writer
	unit  string
	bar   *progressbar.ProgressBar
	shown time.Time
}

func newMeter(cmd *cobra.Command, unit string) *meter {
	return &meter{out: cmd.ErrOrStderr(), unit: unit}
}

func (m *meter) show(done, total, tokens int) {
	if !term.IsTerminal(int(os.Stderr.Fd())) {
		if time.Since(m.shown) > 10*time.Second {
			fmt.Fprintf(m.out, "%d of %d %s, %d tokens\n", done, total, m.unit, tokens)
			m.shown = time.Now()
		}
		return
	}
	if m.bar == nil {
		m.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(m.out), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
	m.bar.Describe(fmt.Sprintf("%s, %d tokens", m.unit, tokens))
	_ = m.bar.Set(done)
}

func (m *meter) close() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
