package history

import (
	"cmp"
	"encoding/json"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

func planPrefix(namespace string) string { return plansKey + namespace + "\x00" }

// AddPlan stores a plan.
func (h *History) AddPlan(p *Plan) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return h.kv.Write([]store.Change{h.change(planPrefix(p.Namespace)+p.ID, data)})
}

// Plan returns nil if the plan is unknown or has expired.
func (h *History) Plan(namespace, id string) (*Plan, error) {
	data, err := h.kv.Get(planPrefix(namespace) + id)
	if data == nil || err != nil {
		return nil, err
	}
	return h.decodePlan(data)
}

func (h *History) decodePlan(data []byte) (*Plan, error) {
	var p Plan
	if err := json.Unmarshal(data, &p); err != nil || h.now().Sub(p.Time) > h.retention {
		return nil, err
	}
	return &p, nil
}

// Plans returns a page of plans, the newest first. The cursor is empty if there
// are no more.
func (h *History) Plans(q contract.TeamQuery) (plans []*Plan, cursor string, err error) {
	r := store.Range{Prefix: planPrefix(q.Namespace), Reverse: true}
	if q.Cursor != "" {
		r.Past = r.Prefix + q.Cursor
	}
	err = h.kv.Scan(r, func(_ string, data []byte) error {
		p, err := h.decodePlan(data)
		switch {
		case p == nil:
			return cmp.Or(err, store.Stop) // all that follow have expired too
		case len(plans) == cmp.Or(q.Limit, contract.DefaultPage):
			cursor = plans[len(plans)-1].ID
			return store.Stop
		}
		plans = append(plans, p)
		return nil
	})
	return plans, cursor, err
}
