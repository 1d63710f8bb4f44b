// Package lock makes requests about the same things take turns, and no others.
package lock

import (
	"slices"
	"sync"
)

// Key names something in a namespace that a request checks and then writes.
type Key struct{ namespace, kind, name string }

// On returns the key of one thing of a kind.
func On(namespace, kind, name string) Key { return Key{namespace, kind, name} }

// Table holds the keys that are taken. Its zero value is ready to use.
type Table struct {
	mu    sync.Mutex
	freed sync.Cond
	held  map[Key]bool
}

// Lock takes all of the keys at once, so it cannot deadlock with another call.
func (l *Table) Lock(keys ...Key) (unlock func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held, l.freed.L = map[Key]bool{}, &l.mu
	}
	for slices.ContainsFunc(keys, func(k Key) bool { return l.held[k] }) {
		l.freed.Wait()
	}
	for _, k := range keys {
		l.held[k] = true
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, k := range keys {
			delete(l.held, k)
		}
		l.freed.Broadcast()
	}
}
