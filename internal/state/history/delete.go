package history

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

// deleteBatch keeps the deletions that wait well within the store's queue.
const deleteBatch = 1000

// DeleteUntil drops what is kept of a namespace, but spares the decisions and plans
// that were made after t. A sidecar can hear of a deletion long after the name was used afresh.
func (h *History) DeleteUntil(namespace string, t time.Time) error {
	doneKey := "deleted/" + namespace
	if done, err := get[time.Time](h, doneKey); err != nil || done != nil && !done.Before(t) {
		return err // what is dated earlier has been reported since
	}
	for _, kind := range []string{"d/", "s/", "x/", "v/", "q/", "j/", "r/", "a/", "team/"} {
		for r := (store.Range{Prefix: kind + namespace + "\x00"}); ; {
			var keys []string
			err := h.kv.Scan(r, func(key string, value []byte) error {
				r.Past = key
				if made := madeAt(key, value); !made.After(t) || made.After(h.now()) {
					keys = append(keys, key)
				}
				if len(keys) == deleteBatch {
					return store.Stop
				}
				return nil
			})
			if err := cmp.Or(err, h.erase(keys)); err != nil {
				return err
			}
			if len(keys) < deleteBatch {
				break
			}
		}
	}
	return h.put(doneKey, t)
}

// madeAt returns the time of the decision that a key is about.
func madeAt(key string, value []byte) time.Time {
	id := key[strings.LastIndexByte(key, 0)+1:]
	if strings.HasPrefix(key, "q/") {
		id = string(value)
	} else if d := new(Delegation); strings.HasPrefix(key, "a/") && json.Unmarshal(value, d) == nil {
		id = d.Entry.ID
	}
	made, _ := contract.TimeOfID(id)
	return made
}

// OfSession returns the ids of a session's decisions.
func (h *History) OfSession(namespace, session string) (ids []string, err error) {
	prefix := sessionPrefix(namespace, session)
	err = h.kv.Scan(store.Range{Prefix: prefix}, func(key string, _ []byte) error {
		ids = append(ids, key[len(prefix):])
		return nil
	})
	return ids, err
}

// DeleteDecision drops a decision of a session, with what judges and readings said of it.
func (h *History) DeleteDecision(namespace, session, id string) error {
	return h.erase([]string{decisionPrefix(namespace) + id, sessionPrefix(namespace, session) + id, judgingKey(namespace, id), readingKey(namespace, id)})
}

func (h *History) erase(keys []string) error {
	changes := make([]store.Change, len(keys))
	for i, key := range keys {
		changes[i] = store.Change{Key: key, Erase: true}
		h.unkept.remove(key)
	}
	return h.kv.Write(changes)
}
