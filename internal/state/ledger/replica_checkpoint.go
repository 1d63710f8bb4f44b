package ledger

import (
	"context"
	"fmt"
	"time"

	"cadmas/internal/state/fold"
)

// A fleet's events pass these marks as they age, each so many steps beyond the
// horizon. The step between two marks allows for clocks and for messages in flight.
const (
	// outboxSteps is the age past which an unsent event is moved before it is sent.
	outboxSteps = 1
	// checkpointSteps is the age at which events are folded into the checkpoints.
	checkpointSteps = 3
	// purgeSteps is the age at which messages leave the stream.
	purgeSteps = 4
)

// stepsBeyondHorizon is the same on sidecars whose clocks differ a little.
func (r Replica) stepsBeyondHorizon(now time.Time, steps time.Duration) time.Time {
	step := r.l.step()
	return now.Add(-r.l.opts.Horizon - steps*step).Truncate(step)
}

// Cutoffs returns, for a replica that has every event up to now, the time
// before which events belong in the checkpoints, and the time before which the
// stream's messages can then be purged.
func (r Replica) Cutoffs(now time.Time) (checkpoint, purge time.Time) {
	return r.stepsBeyondHorizon(now, checkpointSteps), r.stepsBeyondHorizon(now, purgeSteps)
}

// Checkpoint is a namespace's checkpoint on its way between sidecars. Its times
// are in Unix nanoseconds.
type Checkpoint struct {
	Content []byte
	// Before is the time up to which it holds every event.
	Before int64
	// Since is the time of the last import or deletion, or 0.
	Since int64
	// Revision orders those with one Before. Each erasure that changes it adds one.
	Revision int64
}

// Checkpoints returns the Before and the Revision of each checkpoint, by namespace.
// They are added up, so that the later of two has the greater number.
func (r Replica) Checkpoints() map[string]int64 {
	all := map[string]int64{}
	for ns := range r.l.allNamespaces() {
		ns.read(func(*exclusions) {
			if c := ns.checkpoint; c.before() != 0 {
				all[ns.name] = c.Before + c.Revision
			}
		})
	}
	return all
}

// HasBefore reports whether an event from before a time is not in its checkpoint yet.
func (r Replica) HasBefore(t time.Time) (bool, error) {
	for ns := range r.l.allNamespaces() {
		if found, err := r.l.hasUncheckpointed(ns, t.UnixNano()); found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// Advance folds the events before a time into the checkpoints. Run deletes them later.
func (r Replica) Advance(ctx context.Context, t time.Time) error {
	for ns := range r.l.allNamespaces() {
		r.l.upkeepLock.Lock()
		err := r.l.checkpointBefore(ctx, ns, t.UnixNano())
		if r.l.upkeepLock.Unlock(); err != nil {
			return err
		}
	}
	return nil
}

// Checkpoint returns a namespace's checkpoint, which it must have.
func (r Replica) Checkpoint(name string) (Checkpoint, error) {
	r.l.upkeepLock.Lock()
	defer r.l.upkeepLock.Unlock()
	saved := r.l.namespace(name).checkpoint
	c := Checkpoint{Before: saved.Before, Since: saved.Since, Revision: saved.Revision}
	err := r.l.readChunks(name, saved, func(chunk []byte) error {
		c.Content = append(c.Content, chunk...)
		return nil
	})
	return c, err
}

// Adopt replaces a namespace's checkpoint with another sidecar's.
func (r Replica) Adopt(ctx context.Context, name string, c Checkpoint) error {
	l := r.l
	d := &fold.Decoder{State: fold.New(l.opts.Rules)}
	if err := decodeChunk(d, c.Content); err != nil {
		return fmt.Errorf("read the checkpoint: %w", err)
	}
	l.upkeepLock.Lock()
	defer l.upkeepLock.Unlock()
	saved, err := l.writeChunks(name, d.State)
	if err != nil {
		return err
	}
	saved.Before, saved.Since, saved.Revision = c.Before, c.Since, c.Revision
	if err := l.replaceCheckpoint(name, saved); err != nil {
		return err
	}
	ns := l.namespace(name)
	ns.upkeep.expiryDue.Store(0)
	ns.upkeep.erasureDue.Store(true)
	return l.refold(ctx, ns)
}
