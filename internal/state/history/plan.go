package history

import (
	"encoding/json"
	"time"

	"cadmas/internal/contract"
)

// Plan is a team with what its outcome will need.
type Plan struct {
	contract.Team
	Text string
	// TraceParent names the plan's span.
	TraceParent string
}

// planRecord is a plan as it is stored and shared, a released format like [decisionRecord].
type planRecord struct {
	ID               string            `json:"id"`
	Namespace        string            `json:"namespace"`
	Time             time.Time         `json:"time"`
	Backbone         string            `json:"backbone"`
	Skill            string            `json:"skill"`
	Context          map[string]string `json:"context"`
	Method           string            `json:"method"`
	Reason           string            `json:"reason,omitempty"`
	PredictedSuccess float64           `json:"predicted_success"`
	Rounds           int               `json:"rounds"`
	Roles            []roleRecord      `json:"roles"`
	Edges            []edgeRecord      `json:"edges"`
	TraceID          string            `json:"trace_id,omitempty"`
	Text             string            `json:"text,omitempty"`
	TraceParent      string            `json:"traceparent,omitempty"`
}

type roleRecord struct {
	Name       string  `json:"name"`
	Activation float64 `json:"activation"`
	Agent      *string `json:"agent"`
	Prompt     string  `json:"prompt"`
}

type edgeRecord struct {
	From        string  `json:"from"`
	To          string  `json:"to"`
	Probability float64 `json:"probability"`
}

// MarshalJSON writes the plan's record.
func (p *Plan) MarshalJSON() ([]byte, error) {
	return json.Marshal(planRecord{
		ID: p.ID, Namespace: p.Namespace, Time: p.Time, Backbone: p.Backbone, Skill: p.Skill, Context: p.Context, Method: p.Method,
		Reason: p.Reason, PredictedSuccess: p.PredictedSuccess, Rounds: p.Rounds, TraceID: p.TraceID, Text: p.Text, TraceParent: p.TraceParent,
		Roles: convert(p.Roles, func(r contract.Role) roleRecord { return roleRecord(r) }),
		Edges: convert(p.Edges, func(e contract.Edge) edgeRecord { return edgeRecord(e) }),
	})
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (p *Plan) UnmarshalJSON(data []byte) error {
	var r planRecord
	err := json.Unmarshal(data, &r)
	*p = Plan{Text: r.Text, TraceParent: r.TraceParent, Team: contract.Team{
		ID: r.ID, Namespace: r.Namespace, Time: r.Time, Backbone: r.Backbone, Skill: r.Skill, Context: r.Context, Method: r.Method,
		Reason: r.Reason, PredictedSuccess: r.PredictedSuccess, Rounds: r.Rounds, TraceID: r.TraceID,
		Roles: convert(r.Roles, func(r roleRecord) contract.Role { return contract.Role(r) }),
		Edges: convert(r.Edges, func(e edgeRecord) contract.Edge { return contract.Edge(e) }),
	}}
	return err
}

// AsDecision returns as much of a plan as outcomes need, which name both alike.
func (p *Plan) AsDecision() *Entry {
	return &Entry{
		Decision:    contract.Decision{ID: p.ID, Namespace: p.Namespace, Time: p.Time, TraceID: p.TraceID, Skill: p.Skill, Context: p.Context},
		Text:        p.Text,
		TraceParent: p.TraceParent,
	}
}
