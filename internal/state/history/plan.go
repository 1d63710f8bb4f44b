package history

import (
	"cmp"
	"encoding/json"
	"time"

	"cadmas/core"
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

	Formation        *core.Formation   `json:"formation,omitempty"`
	FormationReason  core.Reason       `json:"formation_reason,omitempty"`
	PlannedFormation core.Formation    `json:"planned_formation,omitempty"`
	Candidates       []candidateRecord `json:"candidates,omitempty"`
	SuccessValue     float64           `json:"success_value,omitempty"`
	Attempt          int               `json:"attempt,omitempty"`
	Attempts         int               `json:"attempts,omitempty"`
	After            string            `json:"after,omitempty"`
	Failed           []string          `json:"failed,omitempty"`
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
		Formation: p.Formation, FormationReason: p.FormationReason, PlannedFormation: p.PlannedFormation, SuccessValue: p.SuccessValue,
		Attempt: p.Attempt, Attempts: p.Attempts, After: p.After, Failed: p.Failed,
		Candidates: convert(p.Candidates, func(c contract.Candidate) candidateRecord { return candidateRecord(c) }),
		Roles:      convert(p.Roles, func(r contract.Role) roleRecord { return roleRecord(r) }),
		Edges:      convert(p.Edges, func(e contract.Edge) edgeRecord { return edgeRecord(e) }),
	})
}

// UnmarshalJSON reads what MarshalJSON wrote. A record that says nothing of its
// formation was made as planned.
func (p *Plan) UnmarshalJSON(data []byte) error {
	var r planRecord
	err := json.Unmarshal(data, &r)
	formation := core.Team{Roles: make([]core.Role, len(r.Roles))}.Formation()
	*p = Plan{Text: r.Text, TraceParent: r.TraceParent, Team: contract.Team{
		ID: r.ID, Namespace: r.Namespace, Time: r.Time, Backbone: r.Backbone, Skill: r.Skill, Context: r.Context, Method: r.Method,
		Reason: r.Reason, PredictedSuccess: r.PredictedSuccess, Rounds: r.Rounds, TraceID: r.TraceID,
		Formation: cmp.Or(r.Formation, &formation), FormationReason: cmp.Or(r.FormationReason, core.AsPlanned), PlannedFormation: cmp.Or(r.PlannedFormation, formation),
		SuccessValue: r.SuccessValue, Attempt: max(r.Attempt, 1), Attempts: r.Attempts, After: r.After, Failed: r.Failed,
		Candidates: convert(r.Candidates, func(c candidateRecord) contract.Candidate { return contract.Candidate(c) }),
		Roles:      convert(r.Roles, func(r roleRecord) contract.Role { return contract.Role(r) }),
		Edges:      convert(r.Edges, func(e edgeRecord) contract.Edge { return contract.Edge(e) }),
	}}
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
