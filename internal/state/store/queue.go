package store

import (
	"context"
	"sync"
	"time"
)

const (
	// queueBytes bounds a queue. Past it the oldest changes are dropped.
	queueBytes = 32 << 20
	// flushBytes is about how much goes into one transaction.
	flushBytes = 512 << 10
	flushEvery = 20 * time.Millisecond
)

// Queue is a KV whose writes never wait or fail. They reach the KV behind it
// shortly, can be read in the meantime, and are lost if it stays broken.
type Queue struct {
	behind KV
	// flushing keeps changes in order on their way down.
	flushing sync.Mutex

	mu      sync.Mutex
	changes []*Change
	latest  map[string]*Change
	bytes   int
	dropped int
	failure error
}

// NewQueue returns a queue in front of a KV. Run empties it.
func NewQueue(behind KV) *Queue { return &Queue{behind: behind, latest: map[string]*Change{}} }

// Get reads through the queue.
func (q *Queue) Get(key string) ([]byte, error) {
	q.mu.Lock()
	c := q.latest[key]
	q.mu.Unlock()
	if c != nil {
		return c.Value, nil
	}
	return q.behind.Get(key)
}

// Scan sees the queued changes too, unless they cannot be written.
func (q *Queue) Scan(r Range, visit func(string, []byte) error) error {
	q.flush()
	return q.behind.Scan(r, visit)
}

// Write queues the changes.
func (q *Queue) Write(changes []Change) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range changes {
		q.changes, q.latest[c.Key] = append(q.changes, &c), &c
		q.bytes += c.size()
	}
	for q.bytes > queueBytes {
		q.pop()
		q.dropped++
	}
	return nil
}

// size counts what a change takes in memory, roughly.
func (c *Change) size() int { return len(c.Key) + len(c.Value) + 128 }

func (q *Queue) pop() {
	c := q.changes[0]
	q.changes[0], q.changes = nil, q.changes[1:]
	q.bytes -= c.size()
	if q.latest[c.Key] == c {
		delete(q.latest, c.Key)
	}
}

// Run writes queued changes until ctx ends, and then those that are left.
func (q *Queue) Run(ctx context.Context) {
	defer q.flush()
	for tick := time.Tick(flushEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			q.flush()
		}
	}
}

// flush writes what is queued now. Later changes wait for the next one.
func (q *Queue) flush() {
	q.flushing.Lock()
	defer q.flushing.Unlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	for left := len(q.changes); left > 0 && len(q.changes) > 0; {
		var batch []Change
		for size := 0; len(batch) < len(q.changes) && size < flushBytes; {
			batch = append(batch, *q.changes[len(batch)])
			size += batch[len(batch)-1].size()
		}
		droppedBefore := q.dropped
		q.mu.Unlock()
		err := q.behind.Write(batch)
		q.mu.Lock()
		if q.failure = err; err != nil {
			return
		}
		for range len(batch) - (q.dropped - droppedBefore) {
			q.pop()
		}
		left -= len(batch)
	}
}

// Status returns how many changes have been dropped, and why the last write
// failed, if it did.
func (q *Queue) Status() (dropped int, failure error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.dropped, q.failure
}
