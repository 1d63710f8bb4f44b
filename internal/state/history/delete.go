package history

import (
	"cmp"
	"strings"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

// deleteBatch keeps the deletions that wait well within the store's queue.
const deleteBatch = 1000

// Delete drops all that is kept of a namespace.
func (h *History) Delete(namespace string) error {
	return h.deleteUnless(namespace, func(string) bool { return false })
}

// DeleteUntil spares the decisions and plans that were made after t. A sidecar can
// hear of a deletion long after the namespace's name was used afresh.
func (h *History) DeleteUntil(namespace string, t time.Time) error {
	return h.deleteUnless(namespace, func(key string) bool {
		made, _ := contract.TimeOfID(key[strings.LastIndexByte(key, 0)+1:])
		return made.After(t)
	})
}

func (h *History) deleteUnless(namespace string, spare func(key string) bool) error {
	for _, kind := range []string{"d/", "s/", "x/", "v/", "q/", "j/", "r/", "a/", "team/"} {
		for r := (store.Range{Prefix: kind + namespace + "\x00"}); ; {
			var keys []store.Change
			err := h.kv.Scan(r, func(key string, _ []byte) error {
				if r.Past = key; !spare(key) {
					keys = append(keys, store.Change{Key: key, Erase: true})
				}
				if len(keys) == deleteBatch {
					return store.Stop
				}
				return nil
			})
			if err := cmp.Or(err, h.kv.Write(keys)); err != nil {
				return err
			}
			if len(keys) < deleteBatch {
				break
			}
		}
	}
	return nil
}
