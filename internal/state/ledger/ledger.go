// Package ledger is the event log: the one source of everything that the
// sidecar has learned or been told.
//
// A namespace's state is its events folded in the order of their positions,
// without those that an exclusion keeps out. Append syncs events and applies
// them to the state in memory at once. If one was out of order, or takes
// something back, the state is stale until Run has folded it again from a saved
// state. That is the snapshot, if it is early enough, and otherwise the
// checkpoint, which trails the present by the horizon and outlives its events.
//
// There are three locks, taken in this order. The upkeep lock is held while
// states are folded, saved or deleted. The write lock is held for each commit.
// A namespace's own lock is held only to read or change memory, so a reader
// never waits for the disk.
package ledger

import (
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/spelling"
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

	upkeepLock sync.Mutex
	// writeLock is a channel, so that Append can wait for either the lock or
	// another goroutine's commit.
	writeLock chan struct{}
	queue     chan *request

	// These are guarded by the write lock.
	clock          clock
	namespaceCount int

	// These are changed under the write lock, and read without it.
	namespaces sync.Map // of names to *namespace
	cells      atomic.Int64
	unsent     atomic.Int64
	// hasErasures says that some namespace has had an erasure or a deletion.
	hasErasures atomic.Bool
	clockSkew   atomic.Pointer[clockSkew]
	failure     atomic.Pointer[error]

	// wake starts a pass of Run, and posted signals new events in the outbox.
	wake, posted chan struct{}
}

// Open folds what kv holds. Its writes must be synced for Append's promise to hold.
func Open(kv store.KV, opts Options) (*Ledger, error) {
	l := &Ledger{
		kv:        kv,
		opts:      opts,
		empty:     fold.New(opts.Rules),
		writeLock: make(chan struct{}, 1),
		queue:     make(chan *request, maxQueue),
		wake:      make(chan struct{}, 1),
		posted:    make(chan struct{}, 1),
	}
	if err := l.openClock(); err != nil {
		return nil, err
	}
	if err := l.openOutbox(); err != nil {
		return nil, err
	}
	return l, kv.Scan(store.Range{Prefix: namespacePrefix}, func(key string, _ []byte) error {
		name := strings.TrimPrefix(key, namespacePrefix)
		if err := l.load(name); err != nil {
			return fmt.Errorf("read namespace %q from the store: %w", name, err)
		}
		return nil
	})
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

// Namespaces returns, in order, the namespaces that have had an event since
// they were last deleted.
func (l *Ledger) Namespaces() (names []string) {
	for ns := range l.allNamespaces() {
		if ns.exists() {
			names = append(names, ns.name)
		}
	}
	slices.Sort(names)
	return names
}

// CheckStored keeps a misspelt namespace from passing for an empty one.
func (l *Ledger) CheckStored(namespace string) error {
	known := l.Namespaces()
	if slices.Contains(known, namespace) {
		return nil
	}
	return contract.NamespaceNotFound.Errorf("namespace %q has no agents and no outcomes; %s", namespace, spelling.Hint(namespace, known, "check its name"))
}

// Cells returns the number of cells in all namespaces.
func (l *Ledger) Cells() int { return int(l.cells.Load()) }

// Err returns why the last commit failed, or nil.
func (l *Ledger) Err() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// namespace returns nil for a name that has never had an event.
func (l *Ledger) namespace(name string) *namespace {
	found, _ := l.namespaces.Load(name)
	ns, _ := found.(*namespace)
	return ns
}

// allNamespaces includes those that were deleted.
func (l *Ledger) allNamespaces() iter.Seq[*namespace] {
	return func(yield func(*namespace) bool) {
		l.namespaces.Range(func(_, ns any) bool { return yield(ns.(*namespace)) })
	}
}

func (l *Ledger) withWriteLock(f func()) {
	l.writeLock <- struct{}{}
	defer l.releaseWriteLock()
	f()
}

func (l *Ledger) releaseWriteLock() { <-l.writeLock }

func (l *Ledger) get(key string, into any) (found bool, err error) {
	data, err := l.kv.Get(key)
	if data == nil || err != nil {
		return false, err
	}
	return true, json.Unmarshal(data, into)
}

// signal leaves a token in a channel with room for one, unless one is there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
