package contract

import (
	"cmp"
	"encoding/json"
	"time"
)

// Review is a person's word on whose job a decision's request was.
type Review struct {
	Namespace  string `json:"namespace,omitempty"`
	DecisionID string `json:"decision_id"`
	Agent      Ruling `json:"agent,omitzero"`
	// Undo takes the decision's review back.
	Undo bool `json:"undo,omitempty"`
}

// Ruling names an agent, or nobody. Its JSON is then null, which differs from leaving it out.
type Ruling struct {
	Given bool
	Name  *string
}

// RulingFor returns a ruling for an agent or, if the name is empty, for nobody.
func RulingFor(agent string) Ruling {
	if agent == "" {
		return Ruling{Given: true}
	}
	return Ruling{true, &agent}
}

// String returns the agent's name, which is empty for nobody.
func (r Ruling) String() string { return *cmp.Or(r.Name, new("")) }

// MarshalJSON writes the name, or null.
func (r Ruling) MarshalJSON() ([]byte, error) { return json.Marshal(r.Name) }

// UnmarshalJSON reads a name, or null.
func (r *Ruling) UnmarshalJSON(data []byte) error {
	r.Given = true
	return json.Unmarshal(data, &r.Name)
}

// Validate returns the first problem with the review.
func (r Review) Validate() error {
	switch {
	case r.DecisionID == "":
		return InvalidField.Errorf("decision_id is missing; name the handoff that was reviewed")
	case r.Agent.Given == r.Undo:
		return InvalidField.Errorf("a review needs exactly one of agent and undo; name whose job the request was, or send null for nobody's")
	case r.Agent.Name != nil:
		return cmp.Or(CheckName("agent", *r.Agent.Name), checkOptional("namespace", r.Namespace))
	}
	return checkOptional("namespace", r.Namespace)
}

// Reviewed is the review that a decision has.
type Reviewed struct {
	// Agent is nil if the request was nobody's job.
	Agent *string   `json:"agent"`
	Time  time.Time `json:"time"`
	// Found is the wrong turn that the sidecar sees there without any review, if it sees one.
	Found *Finding `json:"found,omitempty"`
}
