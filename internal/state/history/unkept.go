package history

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// unkeptBytes bounds the text that is in memory alone. The oldest goes first.
const unkeptBytes = 32 << 20

// unkept holds text that a judge or the dashboard needs soon, and that must not be
// stored. Each is under the key of the record that lacks it.
type unkept struct {
	mu    sync.Mutex
	texts *simplelru.LRU[string, Task]
	bytes int
}

func newUnkept() *unkept {
	u := &unkept{}
	u.texts, _ = simplelru.NewLRU(math.MaxInt, func(_ string, t Task) { u.bytes -= t.size() }) // fails only for a size below 1
	return u
}

func (t Task) size() int { return len(t.Text) + len(t.Metadata) + 256 }

func (u *unkept) add(key string, t Task) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.texts.Remove(key)
	u.texts.Add(key, t)
	for u.bytes += t.size(); u.bytes > unkeptBytes; {
		u.texts.RemoveOldest()
	}
}

func (u *unkept) get(key string) (Task, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.texts.Peek(key)
}

func (u *unkept) remove(key string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.texts.Remove(key)
}

// Hold keeps a decision's task as it was given, in memory and for a while.
func (h *History) Hold(e *Entry, t Task) { h.unkept.add(decisionPrefix(e.Namespace)+e.ID, t) }

// Held returns that task, unless it has gone or another sidecar has it.
func (h *History) Held(e *Entry) (Task, bool) {
	return h.unkept.get(decisionPrefix(e.Namespace) + e.ID)
}
