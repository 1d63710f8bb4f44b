package triage

// Turn is where a conversation stands when a message comes. Its JSON is a stored format.
type Turn struct {
	// Agent is the specialist that spoke last, and Asked says that it asked a question.
	Agent string `json:"agent,omitempty"`
	Asked bool   `json:"asked,omitempty"`
}

// Label says where a message belonged. Its JSON is a stored format.
type Label struct {
	From string `json:"from,omitempty"`
	// Specialists is empty if it is not known who was on offer.
	Specialists []string `json:"specialists"`
	// Proposed is the choice of the framework's own triage, if it was asked.
	Proposed string `json:"proposed,omitempty"`
	Resolver string `json:"resolver"`
	Turn     Turn   `json:"turn,omitzero"`
	// Confirmed is false if the model itself chose the resolver, without the
	// triage or against it, and nothing but silence says that it was right.
	Confirmed bool `json:"confirmed,omitempty"`
}
