// Speed measures the built sidecar beside a bare echo, in one run, and prints
// the tables of docs/results.md. Run it from the root of the checkout:
//
//	go run ./bench/speed [flags] [throughput|latency|memory|cells|disk|decision]...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

var (
	sample = flag.Duration("sample", 3*time.Second, "length of one sample of load")
	rounds = flag.Int("rounds", 5, "samples of each case; the median is reported")
	rate   = flag.Int("rate", 2000, "requests a second at which latency is measured")
	volume = flag.Int("volume", 1_000_000, "decisions and outcomes after which memory is measured")
	texts  = flag.String("texts", "", "recorded outcomes whose texts are tagged; by default the project's docs")
	vowpal = flag.String("vowpal", "", "a Python that has vowpalwabbit, to compare a decision with")
	binary = flag.String("sidecar", "", "the binary to measure; by default it is built")
)

type section struct {
	name string
	run  func(*bench) error
}

var sections = []section{
	{"throughput", (*bench).throughput},
	{"latency", (*bench).latency},
	{"memory", (*bench).memory},
	{"cells", (*bench).cells},
	{"disk", (*bench).disk},
	{"decision", (*bench).decision},
}

// bench is what the sections share.
type bench struct {
	ctx     context.Context
	dir     string
	sidecar string
	// given and tagged are handoffs with a skill and context, and with 1 KB of text instead.
	given, tagged [][]byte
}

func main() {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if flag.Arg(0) == peerCommand {
		err = servePeer(ctx, flag.Arg(1))
	} else {
		err = run(ctx, flag.Args())
	}
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, wanted []string) (err error) {
	for _, name := range wanted {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			return fmt.Errorf("there is no section %q; use throughput, latency, memory, cells, disk or decision", name)
		}
	}
	b := &bench{ctx: ctx, sidecar: *binary, given: givenHandoffs(1, len(contexts))}
	if b.tagged, err = taggedHandoffs(*texts); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "cadmas-speed"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if b.sidecar == "" {
		b.sidecar = filepath.Join(b.dir, "sidecar")
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", b.sidecar, "./cmd/sidecar").CombinedOutput(); err != nil {
			return fmt.Errorf("build the sidecar: %w\n%s", err, out)
		}
	}
	fmt.Printf("%s on %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range sections {
		if len(wanted) == 0 || slices.Contains(wanted, s.name) {
			fmt.Printf("\n## %s\n\n", s.name)
			if err := s.run(b); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return nil
}

// header starts a Markdown table.
func header(columns ...string) {
	fmt.Printf("| %s |\n|%s\n", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

// quantile sorts values, and returns the one that a share q lies below.
func quantile[T float64 | time.Duration](values []T, q float64) T {
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}
