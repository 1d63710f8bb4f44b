package otlp

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"cadmas/internal/contract"
)

const (
	collectEvery = 250 * time.Millisecond
	// deliveries is how many sessions are stored at once, so that they share a sync.
	deliveries = 32
	// drainTimeout is how long the traces that are held can delay a shutdown.
	drainTimeout = 10 * time.Second
)

// Receiver takes OTLP over HTTP and gRPC. It acknowledges spans once it holds them in
// memory, so a crash loses the traces whose steps it has not yet stored.
type Receiver struct {
	store func(context.Context, contract.Steps) (contract.StepsReceipt, error)
	log   *slog.Logger
	// arriving counts the bytes of the requests under way.
	arriving atomic.Int64

	mu        sync.Mutex
	assembler *Assembler
	// unstored are steps that store could not take, for the reason in trouble.
	// Until it does, senders are told to keep their spans and try again.
	unstored []contract.Steps
	trouble  error
}

// NewReceiver returns a receiver whose Run gives steps to store, perhaps more than once.
func NewReceiver(store func(context.Context, contract.Steps) (contract.StepsReceipt, error), log *slog.Logger) *Receiver {
	return &Receiver{store: store, log: log, assembler: newAssembler()}
}

// Status says what has become of the spans so far.
func (r *Receiver) Status() contract.TraceStatus {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.assembler.Status()
}

// accept holds all of a batch or none, except for the spans that it counts as excess.
func (r *Receiver) accept(b *batch) (excess int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.trouble != nil {
		return 0, contract.StorageUnavailable.Errorf("steps cannot be stored just now: %v", r.trouble)
	}
	if r.assembler.waiting.size+b.size > maxHeld {
		return 0, contract.Overloaded.Errorf("%d MiB of spans wait to be read, which is the limit; try again shortly", maxHeld>>20)
	}
	return r.assembler.add(b, time.Now()), nil
}

// Run stores the steps of traces as they become whole. When ctx ends, it stores what it holds and returns.
func (r *Receiver) Run(ctx context.Context) {
	ticker := time.NewTicker(collectEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.deliver(ctx, time.Now(), false)
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
			defer cancel()
			if r.deliver(ctx, time.Now(), true); r.trouble != nil {
				r.log.Warn("stopping with traces that could not be stored", "sessions", len(r.unstored), "error", r.trouble)
			}
			return
		}
	}
}

func (r *Receiver) deliver(ctx context.Context, now time.Time, all bool) {
	r.mu.Lock()
	due := r.unstored
	if len(due) == 0 || all {
		due = append(due, r.assembler.collect(now, all)...)
	}
	r.mu.Unlock()

	errs := make([]error, len(due))
	var group errgroup.Group
	group.SetLimit(deliveries)
	for i, steps := range due {
		group.Go(func() error {
			if errs[i] = ctx.Err(); errs[i] == nil {
				_, errs[i] = r.store(ctx, steps)
			}
			return nil
		})
	}
	_ = group.Wait() // errs has the errors

	r.mu.Lock()
	defer r.mu.Unlock()
	r.unstored, r.trouble = nil, nil
	for i, err := range errs {
		if contract.IsRefusal(err) {
			r.assembler.refuse(due[i], err)
		} else if err != nil {
			r.unstored, r.trouble = append(r.unstored, due[i]), err
		}
	}
}
