package history

import (
	"cmp"
	"encoding/json"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

// Plan is a team with what its outcome will need. Like [Entry], it is a released format.
type Plan struct {
	contract.Team
	Text string `json:"text,omitempty"`
	// TraceParent names the plan's span.
	TraceParent string `json:"traceparent,omitempty"`
}

// UnmarshalJSON takes a plan that says nothing of its formation to have been made as planned.
func (p *Plan) UnmarshalJSON(data []byte) error {
	type stored Plan
	err := json.Unmarshal(data, (*stored)(p))
	formation := core.Team{Roles: make([]core.Role, len(p.Roles))}.Formation()
	p.Formation, p.PlannedFormation = cmp.Or(p.Formation, &formation), cmp.Or(p.PlannedFormation, formation)
	p.FormationReason, p.Attempt = cmp.Or(p.FormationReason, core.AsPlanned), max(p.Attempt, 1)
	return err
}

// AsDecision returns as much of a plan as outcomes need, which name both alike.
func (p *Plan) AsDecision() *Entry {
	return &Entry{
		Decision: contract.Decision{
			ID: p.ID, Namespace: p.Namespace, Time: p.Time, TraceID: p.TraceID, Skill: p.Skill, Context: p.Context, Attempts: p.Attempts, Failed: p.Failed,
		},
		Text:        p.Text,
		TraceParent: p.TraceParent,
	}
}

func planPrefix(namespace string) string { return plansKey + namespace + "\x00" }

// AddPlan stores a plan.
func (h *History) AddPlan(p *Plan) error { return h.put(planPrefix(p.Namespace)+p.ID, p) }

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
	if err := json.Unmarshal(data, &p); err != nil || h.hasExpired(p.Time) {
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
