// Package check holds a plugin to the protocol, and shows its answers.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/plugin/host"
)

const callsAtOnce = 8

// awkward are texts that real handoffs bring and plugins tend to forget.
var awkward = []struct{ name, text string }{
	{"empty text", ""},
	{"other scripts", "请修复这个错误 — Überprüfung 🙂\x00\r\n"},
	{"16 kB of text", strings.Repeat("Sixteen bytes.. ", 1<<10)},
}

// Run prints a report to out, and fails if the plugin broke the protocol.
// Without samples it uses its own.
func Run(ctx context.Context, s host.Settings, samples []string, out io.Writer, log *slog.Logger) error {
	profile, err := host.Inspect(ctx, s, log)
	if err != nil {
		return err
	}
	r := &report{out: out}
	r.check("starts as a "+profile.Kind+" and accepts its settings", nil)
	if !profile.Exits {
		err = errors.New("it must exit when its Start stream ends")
	}
	r.check("exits when the sidecar goes", err)
	r.checkUnknownSetting(ctx, s)

	switch profile.Kind {
	case "tagger":
		err = r.checkTagger(ctx, s, samples, log)
	case "judge":
		err = r.checkJudge(ctx, s, samples, log)
	default:
		err = errors.New("the plugin says that it is neither a tagger nor a judge")
	}
	if err == nil && r.failures > 0 {
		err = fmt.Errorf("%s failed %d of the checks", s.Plugin, r.failures)
	}
	return err
}

type report struct {
	out      io.Writer
	failures int
}

func (r *report) check(what string, err error) {
	switch {
	case err == nil:
		fmt.Fprintf(r.out, "ok    %s\n", what)
	case errors.Is(err, host.ErrNoVerdict):
		fmt.Fprintf(r.out, "note  %s: %v\n", what, err)
	default:
		r.failures++
		fmt.Fprintf(r.out, "FAIL  %s: %v\n", what, err)
	}
}

func (r *report) checkUnknownSetting(ctx context.Context, s host.Settings) {
	config := map[string]any{"no_such_setting": true}
	maps.Copy(config, s.Config)
	s.Config = config
	if _, err := host.Inspect(ctx, s, slog.New(slog.DiscardHandler)); err == nil {
		fmt.Fprintln(r.out, "note  accepts an unknown setting, so a misspelt one would go unnoticed")
	} else {
		r.check("rejects an unknown setting", nil)
	}
}

// exercise puts the same texts to either kind. answer describes what the
// plugin said, and fails if that is invalid.
func (r *report) exercise(samples []string, healthy func() bool, answer func(text string) (string, error)) {
	ask := func(text string) (string, error) {
		// One crash should fail one check.
		for deadline := time.Now().Add(5 * time.Second); !healthy() && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		return answer(text)
	}
	for _, c := range awkward {
		_, err := ask(c.text)
		r.check("answers "+c.name, err)
	}
	var calls errgroup.Group
	for i := range callsAtOnce {
		calls.Go(func() error {
			_, err := ask(samples[i%len(samples)])
			return err
		})
	}
	r.check(fmt.Sprintf("answers %d calls at once", callsAtOnce), calls.Wait())
	for _, text := range samples {
		said, err := ask(text)
		if r.check(fmt.Sprintf("%.70q", text), err); err == nil {
			fmt.Fprintf(r.out, "        %s\n", said)
		}
	}
}
