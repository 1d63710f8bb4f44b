// Package pending keeps the outcomes that reached a sidecar of a fleet before
// their decisions did, on disk, until they can be learned.
package pending

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service/judging"
	"cadmas/internal/state/store"
)

const (
	keyPrefix = "early/" // + namespace + id, in the synced store
	// maxBytes bounds the outcomes that wait, which are in memory too.
	maxBytes = 32 << 20
	// batchSize is how many are learned at once, so that they share commits.
	batchSize = 256
)

// ErrFull says that no more outcomes can wait.
var ErrFull = errors.New("too many outcomes wait for their decisions")

// Ref names a decision or a team's plan.
type Ref struct {
	Namespace string `json:"namespace"`
	ID        string `json:"id"`
}

// Outcome is a request as it came in, with what learning it later will need.
type Outcome struct {
	Outcome     contract.Outcome `json:"outcome"`
	Since       time.Time        `json:"since"`
	TraceParent string           `json:"traceparent,omitempty"`
	// LearningOff says that its namespace was not learning when it came in.
	LearningOff bool              `json:"learning_off,omitempty"`
	Original    *judging.Original `json:"original,omitempty"`

	key   string
	size  int
	asked time.Time
}

// Options are what a queue needs beside its store.
type Options struct {
	// Has reports whether a decision is here. It must not call the queue.
	Has func(Ref) bool
	// Learn takes an outcome whose decisions are here.
	Learn     func(context.Context, Outcome) error
	Retention time.Duration
	Now       func() time.Time
	Log       *slog.Logger
}

// Queue is safe for concurrent use.
type Queue struct {
	kv   store.KV
	opts Options
	wake chan struct{}

	mu    sync.Mutex
	byKey map[string]*Outcome
	// Each is under one decision that it lacks, or in ready, or being learned.
	lacking        map[Ref][]*Outcome
	ready          []*Outcome
	bytes, dropped int
}

// Open returns the queue in kv, whose writes must be synced.
func Open(kv store.KV, opts Options) (*Queue, error) {
	q := &Queue{kv: kv, opts: opts, wake: make(chan struct{}, 1), byKey: map[string]*Outcome{}, lacking: map[Ref][]*Outcome{}}
	return q, kv.Scan(store.Range{Prefix: keyPrefix}, func(key string, data []byte) error {
		o := &Outcome{key: key, size: len(data)}
		if err := json.Unmarshal(data, o); err != nil {
			return fmt.Errorf("read an outcome that waits for its decision: %w", err)
		}
		q.byKey[key], q.ready, q.bytes = o, append(q.ready, o), q.bytes+o.size
		return nil
	})
}

// Add returns once an outcome is on disk, or says that it was already. Calls for
// one id must not overlap.
func (q *Queue) Add(id string, o Outcome) (repeat bool, _ error) {
	data, err := json.Marshal(o)
	if err != nil {
		return false, err
	}
	o.key, o.size = keyPrefix+o.Outcome.Namespace+"\x00"+id, len(data)
	q.mu.Lock()
	earlier, full := q.byKey[o.key], q.bytes+o.size > maxBytes
	q.mu.Unlock()
	switch {
	case earlier != nil && reflect.DeepEqual(earlier.Outcome, o.Outcome):
		return true, nil
	case earlier != nil:
		return false, contract.OutcomeConflict.Errorf("id %q belongs to another outcome, which waits for its decision; use a new id", id)
	case full:
		return false, ErrFull
	}
	if err := q.kv.Write([]store.Change{{Key: o.key, Value: data}}); err != nil {
		return false, contract.StorageUnavailable.Errorf("nothing was stored, so send it again later: %v", err)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.byKey[o.key], q.bytes = &o, q.bytes+o.size
	q.enqueue(&o)
	return false, nil
}

// enqueue puts an outcome under a decision that it lacks, or makes it ready. The
// caller holds the lock, so that no decision arrives unnoticed.
func (q *Queue) enqueue(o *Outcome) {
	for _, id := range o.Outcome.Decisions() {
		if ref := (Ref{o.Outcome.Namespace, id}); !q.opts.Has(ref) {
			q.lacking[ref] = append(q.lacking[ref], o)
			return
		}
	}
	q.makeReady(o)
}

func (q *Queue) makeReady(some ...*Outcome) {
	if q.ready = append(q.ready, some...); len(some) > 0 {
		select {
		case q.wake <- struct{}{}:
		default:
		}
	}
}

// Arrived tells the queue that a decision is now here.
func (q *Queue) Arrived(r Ref) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.makeReady(q.lacking[r]...)
	delete(q.lacking, r)
}

// Drop erases the outcomes that match, unless they are being learned.
func (q *Queue) Drop(match func(o contract.Outcome, since time.Time) bool) {
	var dropped []store.Change
	drop := func(o *Outcome) bool {
		if !match(o.Outcome, o.Since) {
			return false
		}
		dropped = append(dropped, q.remove(o))
		return true
	}
	q.mu.Lock()
	q.ready = slices.DeleteFunc(q.ready, drop)
	for ref, list := range q.lacking {
		if q.lacking[ref] = slices.DeleteFunc(list, drop); len(q.lacking[ref]) == 0 {
			delete(q.lacking, ref)
		}
	}
	q.mu.Unlock()
	for some := range slices.Chunk(dropped, batchSize) {
		if err := q.kv.Write(some); err != nil {
			q.opts.Log.Error("could not erase outcomes that waited for their decisions; the next start will", "error", err)
		}
	}
}

// remove returns the change that takes an outcome off the disk too. The caller holds the lock.
func (q *Queue) remove(o *Outcome) store.Change {
	delete(q.byKey, o.key)
	q.bytes -= o.size
	return store.Change{Key: o.key, Erase: o.Outcome.Result != nil}
}

// Waiting returns how many outcomes wait, and how many were given up.
func (q *Queue) Waiting() (waiting, dropped int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.byKey), q.dropped
}

// Overdue returns about limit decisions that outcomes have waited for too long.
// Each comes up less often as it gets older.
func (q *Queue) Overdue(limit int) (refs []Ref) {
	now := q.opts.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	for ref, list := range q.lacking {
		o := list[0]
		switch age := now.Sub(o.Since); {
		case age > q.opts.Retention:
			q.makeReady(list...)
			delete(q.lacking, ref)
		case len(refs) < limit && age > time.Second && now.Sub(o.asked) > min(age/4, 10*time.Minute):
			o.asked = now
			for _, id := range o.Outcome.Decisions() {
				refs = append(refs, Ref{ref.Namespace, id})
			}
		}
	}
	return refs
}

// Run learns the outcomes whose decisions have arrived, until ctx ends.
func (q *Queue) Run(ctx context.Context) {
	for ctx.Err() == nil {
		q.mu.Lock()
		n := min(len(q.ready), batchSize)
		batch := q.ready[:n:n]
		q.ready = q.ready[n:]
		q.mu.Unlock()

		wake, pause := q.wake, (<-chan time.Time)(nil)
		if n > 0 {
			err := q.learn(ctx, batch)
			if err == nil {
				continue
			}
			q.opts.Log.Warn("could not learn outcomes that waited for their decisions, and will try again", "error", err)
			wake, pause = nil, time.After(time.Second)
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-pause:
		}
	}
}

// learn returns an error that is the sidecar's own, such as a full disk.
func (q *Queue) learn(ctx context.Context, batch []*Outcome) (failure error) {
	errs := make([]error, len(batch))
	var all sync.WaitGroup
	for i, o := range batch {
		all.Go(func() { errs[i] = q.opts.Learn(ctx, *o) })
	}
	all.Wait()

	var done []store.Change
	q.mu.Lock()
	for i, o := range batch {
		switch err := errs[i]; {
		case err == nil:
		case !contract.IsRefusal(err):
			failure = err
			q.enqueue(o)
			continue
		case contract.DecisionNotFound.Is(err) && q.opts.Now().Sub(o.Since) <= q.opts.Retention:
			q.enqueue(o)
			continue
		default:
			q.dropped++
			q.opts.Log.Warn("an outcome that waited for its decision was refused", "namespace", o.Outcome.Namespace, "error", err)
		}
		done = append(done, q.remove(o))
	}
	q.mu.Unlock()
	return cmp.Or(failure, q.kv.Write(done)) // one that stays is a repeat after a restart
}
