package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/sidecar"
	"cadmas/internal/transport/client"
)

// Options say where the demo's sidecar listens, and for how long.
type Options struct {
	// Listen defaults to the usual address if that is free, and else to any port.
	Listen string
	// Stay keeps the sidecar up after the last task, until the context ends.
	Stay bool
}

// Run starts a sidecar on a temporary folder and plays the demo against it.
func Run(ctx context.Context, opts Options, out io.Writer, log *slog.Logger) (err error) {
	settings := sidecar.DefaultSettings()
	settings.HTTP.Listen = address(opts.Listen, settings.HTTP.Listen)
	if settings.Data, err = os.MkdirTemp("", "cadmas-demo-"); err != nil {
		return err
	}
	defer os.RemoveAll(settings.Data)
	if err := settings.Validate(); err != nil {
		return err
	}

	interrupt := ctx
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return sidecar.Run(ctx, settings, log, func(url string) {
			group.Go(func() error {
				if !opts.Stay {
					defer stop()
				}
				return show(ctx, url, opts.Stay, out)
			})
		})
	})
	if err := group.Wait(); interrupt.Err() == nil {
		return err
	}
	return nil
}

const farewell = `The support desk   %[1]s/#/routes?namespace=%[2]s
The three models   %[1]s/#/overview?namespace=%[3]s
The four agents    %[1]s/

Open these, or run "sidecar explain --url %[1]s". Press Ctrl-C to end.
`

func show(ctx context.Context, url string, stay bool, out io.Writer) error {
	fmt.Fprintf(out, "A real sidecar, with its dashboard, is running at %s/\n\n", url)
	c := client.New(url, "")
	defer c.Close()
	for _, part := range []func(context.Context, *client.Client, io.Writer) error{playDesk, playEscalation, play} {
		if err := part(ctx, c, out); err != nil {
			return err
		}
		fmt.Fprintf(out, "\n%s\n\n", strings.Repeat("-", 80))
	}
	if stay {
		fmt.Fprintf(out, farewell, url, deskNamespace, poolNamespace)
	}
	return nil
}

func address(asked, usual string) string {
	if asked != "" {
		return asked
	}
	probe, err := net.Listen("tcp", usual)
	if err != nil || probe.Close() != nil {
		return "127.0.0.1:0"
	}
	return usual
}
