// Package ledger is the event log and its fold: the one source of everything
// that the sidecar has learned or been told.
//
// A namespace's state is its events folded in (time, origin, sequence) order.
// Append syncs events and folds them into memory at once. If that was out of
// order, or takes something back, Run folds the namespace again from a stored
// image of an earlier state: the snapshot if that is early enough, or else the
// checkpoint, which trails the present by the horizon and outlives the events
// before it.
package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

// Options are what a ledger needs beside its store.
type Options struct {
	Rules fold.Rules
	// Horizon is how long events are kept, and so can be retracted or reordered.
	Horizon time.Duration
	Now     func() time.Time
	Log     *slog.Logger
	// Fleet makes the ledger a [Replica].
	Fleet bool
}

// Ledger is safe for concurrent use.
type Ledger struct {
	kv    store.KV
	opts  Options
	empty *fold.State
	cells atomic.Int64
	wake  chan struct{}
	lead  atomic.Pointer[lead]

	// upkeep is held, before the turn, by whoever folds, stores or deletes images.
	upkeep sync.Mutex

	unsent atomic.Int64
	posted chan struct{}

	queueMu sync.Mutex
	queue   []*request

	// turn is held by the one goroutine that may write events. It is a channel
	// so that a writer can wait for either its turn or another's commit.
	turn  chan struct{}
	clock clock // guarded by turn

	mu         sync.RWMutex
	namespaces map[string]*namespace
	failure    error // of the last commit
}

// clock is stored with every commit.
type clock struct {
	Origin string `json:"origin"`
	Seq    uint64 `json:"seq"`
	Time   int64  `json:"time"`
}

type namespace struct {
	name string

	// Changing these takes both mu and the ledger's turn; reading takes either.
	mu         sync.RWMutex
	state      *fold.State
	exclusions *exclusions

	// The rest is guarded by the ledger's turn.
	checkpoint, snapshot *image
	// floor is the time before which nothing can change any more.
	floor int64
	// stale says that state was not folded in order, or holds retracted outcomes.
	stale bool
	// waiting is closed by the next refold.
	waiting []chan struct{}
	// unsaved counts the events since the snapshot.
	unsaved int
	// meanwhile collects the events that arrive during a fold. It is nil between folds.
	meanwhile []event.Event
	// arrivals holds their positions, from before they are written, for that fold to pass over.
	arrivals *sync.Map

	// These are guarded by the ledger's upkeep.
	restUntil, checkpointDue time.Time
}

// Open folds what kv holds. Its writes must be synced for Append's promise to hold.
func Open(kv store.KV, opts Options) (*Ledger, error) {
	l := &Ledger{
		kv:         kv,
		opts:       opts,
		empty:      fold.New(opts.Rules),
		wake:       make(chan struct{}, 1),
		posted:     make(chan struct{}, 1),
		turn:       make(chan struct{}, 1),
		clock:      clock{Origin: strings.ToLower(rand.Text()[:12])},
		namespaces: map[string]*namespace{},
	}
	if _, err := l.get(clockKey, &l.clock); err != nil {
		return nil, err
	}
	l.keepPace()
	if err := l.openOutbox(); err != nil {
		return nil, err
	}
	err := kv.Scan(store.Range{Prefix: namespacePrefix}, func(key string, _ []byte) error {
		name := strings.TrimPrefix(key, namespacePrefix)
		if err := l.load(name); err != nil {
			return fmt.Errorf("read namespace %q from the store: %w", name, err)
		}
		return nil
	})
	return l, err
}

func (l *Ledger) load(name string) (err error) {
	ns := &namespace{name: name}
	if ns.checkpoint, err = l.readHeader(name, checkpointKind); err != nil {
		return err
	}
	if ns.snapshot, err = l.readHeader(name, snapshotKind); err != nil {
		return err
	}
	if ns.checkpoint != nil {
		ns.floor = ns.checkpoint.Before
	}
	if ns.exclusions, err = l.readExclusions(name); err != nil {
		return err
	}
	job := foldJob{namespace: name, base: l.base(ns), exclusions: ns.exclusions.all, arrivals: &sync.Map{}, before: endOfTime}
	if ns.state, ns.unsaved, err = l.fold(context.Background(), job); err != nil {
		return err
	}
	l.namespaces[name] = ns
	l.cells.Add(int64(ns.state.Cells()))
	return nil
}

func (l *Ledger) get(key string, into any) (found bool, err error) {
	data, err := l.kv.Get(key)
	if data == nil || err != nil {
		return false, err
	}
	return true, json.Unmarshal(data, into)
}

func (l *Ledger) namespace(name string) *namespace {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.namespaces[name]
}

// View shows a namespace's state to read, which must be brief and keep nothing.
// It never waits for the disk.
func (l *Ledger) View(name string, read func(*fold.State)) {
	ns := l.namespace(name)
	if ns == nil {
		read(l.empty)
		return
	}
	ns.mu.RLock()
	defer ns.mu.RUnlock()
	read(ns.state)
}

// Namespaces returns the namespaces that have had an event, in order.
func (l *Ledger) Namespaces() []string {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return slices.Sorted(maps.Keys(l.namespaces))
}

// Cells returns the number of cells in all namespaces.
func (l *Ledger) Cells() int { return int(l.cells.Load()) }

// Err returns why the last commit failed, or nil.
func (l *Ledger) Err() error {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.failure
}

// withTurn runs f while no commit does.
func (l *Ledger) withTurn(f func()) {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	f()
}
