package contract

import "cadmas/core"

// The reasons of a decision among specialists. All but the first follow the framework.
const (
	// LearnedTriage: earlier requests show whose job this is.
	LearnedTriage core.Reason = "learned_triage"
	TriageAgreed  core.Reason = "triage_agreed"
	TriageUnsure  core.Reason = "triage_unsure"
	// TriageAudit: the sidecar was sure, but leaves a few such requests to the framework.
	TriageAudit core.Reason = "triage_audit"
	// TriageOff: store_text is off, so nothing can be learned from texts.
	TriageOff core.Reason = "triage_off"
)

// RouteSkill as a task's skill asks for the name of the specialist whose job it is.
const RouteSkill = "@route"

// Triage is the sidecar's opinion of whose job a request is.
type Triage struct {
	Agent      string  `json:"agent"`
	Confidence float64 `json:"confidence"`
	// Sure says that the opinion is one to act on, for which Threshold is the least confidence.
	Sure      bool     `json:"sure"`
	Threshold float64  `json:"threshold"`
	Words     []string `json:"words,omitempty"`
	// FollowUp says that the message goes on with the job of Agent, and Several that
	// it seems to hold requests for more than one specialist.
	FollowUp bool `json:"follow_up,omitempty"`
	Several  bool `json:"several,omitempty"`
	// WithoutCall is the agent that it would have been sure of with no proposal.
	WithoutCall string `json:"without_call,omitempty"`
}

// TriageActivity is how triage has fared on the requests whose resolver is known.
type TriageActivity struct {
	Total  TriageCounts `json:"total"`
	Recent TriageCounts `json:"recent"`
}

// TriageCounts has the meanings that api/openapi.yaml gives.
type TriageCounts struct {
	Requests    int `json:"requests"`
	Called      int `json:"called"`
	TriageWrong int `json:"triage_wrong"`
	Corrected   int `json:"corrected"`
	Saved       int `json:"saved"`
	SavedWrong  int `json:"saved_wrong"`
	Savable     int `json:"savable"`
	Audited     int `json:"audited"`
	AuditAgreed int `json:"audit_agreed"`
}
