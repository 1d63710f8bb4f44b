package service

import (
	"slices"
	"sync"
)

// lockKey names something in a namespace that a request checks and then writes.
type lockKey struct{ namespace, kind, name string }

// keyLocks makes requests about the same things take turns, and no others.
type keyLocks struct {
	mu    sync.Mutex
	freed *sync.Cond
	held  map[lockKey]bool
}

func newKeyLocks() *keyLocks {
	l := &keyLocks{held: map[lockKey]bool{}}
	l.freed = sync.NewCond(&l.mu)
	return l
}

// lock takes all of the keys at once, so it cannot deadlock with another call.
func (l *keyLocks) lock(keys ...lockKey) (unlock func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for slices.ContainsFunc(keys, func(k lockKey) bool { return l.held[k] }) {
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
