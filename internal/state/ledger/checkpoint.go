package ledger

import (
	"context"
	"errors"
	"slices"
	"strings"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// advanceCheckpoint folds the events beyond the horizon into the checkpoint and
// then deletes them.
func (l *Ledger) advanceCheckpoint(ctx context.Context, ns *namespace) error {
	var before int64
	l.withTurn(func() { before = l.floor(ns) })
	return l.checkpointBefore(ctx, ns, before)
}

func (l *Ledger) checkpointBefore(ctx context.Context, ns *namespace, before int64) error {
	if old, err := l.oldest(ns.name, "", before, 1); len(old) == 0 || err != nil {
		return err
	}
	var job foldJob
	l.withTurn(func() {
		ns.floor = before
		job = l.beginFold(ns, ns.checkpoint, before)
	})
	adopted := false
	err := l.saveImage(ctx, ns, checkpointKind, job, func(im *image, _ int) {
		ns.mu.Lock()
		defer ns.mu.Unlock()
		ns.checkpoint, adopted = im, true
	})
	if !adopted || err != nil {
		return err
	}
	return l.expireBefore(ctx, ns, before)
}

func (l *Ledger) expireBefore(ctx context.Context, ns *namespace, before int64) (err error) {
	l.withTurn(func() {
		kept, expired := ns.exclusions.split(before)
		for some := range slices.Chunk(expired, 1000) {
			b := newBatch()
			for _, x := range some {
				b.set(x.key(ns.name), nil)
			}
			if err = b.write(l.kv); err != nil {
				return
			}
		}
		ns.mu.Lock()
		defer ns.mu.Unlock()
		ns.exclusions = newExclusions(kept...)
	})
	for past := event.Position(""); err == nil; {
		var old []event.Event
		if old, err = l.oldest(ns.name, past, before, 500); len(old) == 0 {
			break
		}
		past = old[len(old)-1].Position()
		l.withTurn(func() { err = errors.Join(err, l.expire(old), ctx.Err()) })
	}
	return err
}

// oldest returns the first events in a range, up to about limit keys' worth.
func (l *Ledger) oldest(namespace string, past event.Position, before int64, limit int) (events []event.Event, err error) {
	err = l.scan(eventPrefix(namespace), past, before, func(e event.Event) error {
		events = append(events, e)
		if limit -= 1 + len(indexKeys(e)); limit <= 0 {
			return store.Stop
		}
		return nil
	})
	return events, err
}

// expire deletes events, and the index entries that list no later one.
func (l *Ledger) expire(events []event.Event) error {
	var changes []store.Change
	for _, e := range events {
		at := string(e.Position())
		changes = append(changes, store.Change{Key: eventPrefix(e.Namespace) + at})
		for _, key := range indexKeys(e) {
			list, err := l.kv.Get(key)
			if err != nil {
				return err
			}
			if !slices.ContainsFunc(strings.Fields(string(list)), func(other string) bool { return other > at }) {
				changes = append(changes, store.Change{Key: key})
			}
		}
	}
	return l.kv.Write(changes)
}
