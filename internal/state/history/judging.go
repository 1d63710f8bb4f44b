package history

import (
	"encoding/json"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

func judgingKey(namespace, id string) string { return "j/" + namespace + "\x00" + id }

// SetJudging notes what became of the result that was sent for a decision.
func (h *History) SetJudging(namespace, id string, j contract.Judging) error {
	return h.put(judgingKey(namespace, id), j)
}

// Judging returns nil if no note can be found.
func (h *History) Judging(namespace, id string) *contract.Judging {
	j, _ := get[contract.Judging](h, judgingKey(namespace, id))
	return j
}

func (h *History) put(key string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return h.kv.Write([]store.Change{h.change(key, data)})
}

func get[T any](h *History, key string) (*T, error) {
	data, err := h.kv.Get(key)
	if data == nil || err != nil {
		return nil, err
	}
	var value *T
	err = json.Unmarshal(data, &value)
	return value, err
}
