package history

import (
	"cmp"

	"cadmas/internal/state/store"
)

// deleteBatch keeps the deletions that wait well within the store's queue.
const deleteBatch = 1000

// Delete drops all that is kept of a namespace.
func (h *History) Delete(namespace string) error {
	for _, kind := range []string{"d/", "s/", "x/", "v/", "q/", "j/", "a/", "team/"} {
		for r := (store.Range{Prefix: kind + namespace + "\x00"}); ; {
			var keys []store.Change
			err := h.kv.Scan(r, func(key string, _ []byte) error {
				if keys, r.Past = append(keys, store.Change{Key: key}), key; len(keys) == deleteBatch {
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
