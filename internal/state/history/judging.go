package history

import (
	"cadmas/internal/contract"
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
