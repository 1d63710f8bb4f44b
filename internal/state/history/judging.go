package history

import (
	"encoding/json"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

func judgingKey(namespace, id string) string { return "j/" + namespace + "\x00" + id }

// SetJudging notes what became of the result that was sent for a decision. The
// detail may quote the result, so it stays in memory unless it is to be kept.
func (h *History) SetJudging(namespace, id string, j contract.Judging, keepDetail bool) error {
	key := judgingKey(namespace, id)
	if !keepDetail {
		h.unkept.add(key, Task{Text: j.Detail})
		j.Detail = ""
	}
	return h.put(key, j)
}

// Judging returns nil if no note can be found.
func (h *History) Judging(namespace, id string) *contract.Judging {
	j, _ := get[contract.Judging](h, judgingKey(namespace, id))
	if detail, held := h.unkept.get(judgingKey(namespace, id)); held && j != nil {
		j.Detail = detail.Text
	}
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
