package ledger

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// In a fleet, Run moves no checkpoint, since a sidecar that is cut off lacks
// events that belong in it. One that has caught up does it for all.

// Step returns how often checkpoints should move.
func (r Replica) Step() time.Duration { return r.l.opts.Horizon / checkpointSteps }

// Checkpoints returns, by namespace, the time before which a checkpoint holds
// every event, in Unix nanoseconds.
func (r Replica) Checkpoints() map[string]int64 {
	all := map[string]int64{}
	for _, name := range r.l.Namespaces() {
		if before := r.checkpointed(name); before != 0 {
			all[name] = before
		}
	}
	return all
}

func (r Replica) checkpointed(name string) int64 {
	ns := r.l.namespace(name)
	if ns == nil {
		return 0
	}
	ns.mu.RLock()
	defer ns.mu.RUnlock()
	if ns.checkpoint == nil {
		return 0
	}
	return ns.checkpoint.Before
}

// HasBefore reports whether the log has an event from before a time.
func (r Replica) HasBefore(t time.Time) (bool, error) {
	for _, name := range r.l.Namespaces() {
		if old, err := r.l.oldest(name, event.JustBefore(r.checkpointed(name)), t.UnixNano(), 1); len(old) > 0 || err != nil {
			return err == nil, err
		}
	}
	return false, nil
}

// Advance folds the events before a time into the checkpoints.
func (r Replica) Advance(ctx context.Context, t time.Time) error {
	for _, name := range r.l.Namespaces() {
		r.l.upkeep.Lock()
		err := r.l.checkpointBefore(ctx, r.l.namespace(name), max(t.UnixNano(), r.checkpointed(name)))
		if r.l.upkeep.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

// Checkpoint returns the content of a namespace's checkpoint, which it must have.
func (r Replica) Checkpoint(name string) (content []byte, before int64, err error) {
	r.l.upkeep.Lock()
	defer r.l.upkeep.Unlock()
	im := r.l.namespace(name).checkpoint
	for n := range im.Chunks {
		chunk, err := r.l.kv.Get(im.chunkKey(name, n))
		if err != nil {
			return nil, 0, err
		}
		content = append(content, chunk...)
	}
	return content, im.Before, nil
}

// Adopt replaces a namespace's checkpoint with another sidecar's.
func (r Replica) Adopt(ctx context.Context, name string, before int64, content io.Reader) error {
	l := r.l
	reader, lines := fold.Decoder{State: fold.New(l.opts.Rules)}, bufio.NewScanner(content)
	lines.Buffer(nil, 2*contract.MaxRequestBytes)
	for lines.Scan() {
		if line := lines.Bytes(); len(line) > 0 {
			if err := reader.Decode(line[0], line[1:]); err != nil {
				return fmt.Errorf("read the checkpoint: %w", err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}

	l.upkeep.Lock()
	defer l.upkeep.Unlock()
	im, err := l.writeChunks(name, reader.State, before)
	if err != nil {
		return err
	}
	if l.withTurn(func() { err = l.switchCheckpoint(name, im) }); err != nil {
		return err
	}
	// From here on it counts, even if the rest is cut short.
	ns := l.namespace(name)
	if err := l.refold(ctx, ns); err != nil {
		return err
	}
	if err := l.expireBefore(ctx, ns, before); err != nil {
		return err
	}
	return l.sweepChunks(name, im)
}

// switchCheckpoint needs the turn.
func (l *Ledger) switchCheckpoint(name string, im *image) error {
	b := newBatch()
	b.set(namespacePrefix+name, []byte{})
	b.put(imageKey(name, checkpointKind), im)
	b.set(imageKey(name, snapshotKind), nil)
	if err := l.flush(&b); err != nil {
		return err
	}
	ns := l.ensure(name)
	ns.mu.Lock()
	defer ns.mu.Unlock()
	ns.checkpoint, ns.snapshot, ns.floor, ns.stale = im, nil, im.Before, true
	return nil
}
