package contract

import "cmp"

// Reset forgets what was learned of one agent, or of all in a namespace.
type Reset struct {
	Namespace string `json:"namespace,omitempty"`
	Agent     string `json:"agent,omitempty"`
	// All must be asked for, so that a missing agent does not wipe a namespace.
	All bool `json:"all,omitempty"`
}

// Validate returns the first problem with the reset.
func (r Reset) Validate() error {
	if count(r.Agent != "", r.All) != 1 {
		return InvalidField.Errorf("a reset needs exactly one of agent and all")
	}
	return cmp.Or(checkOptional("namespace", r.Namespace), checkOptional("agent", r.Agent))
}

// Forgotten acknowledges a reset that is on disk.
type Forgotten struct {
	Cells int `json:"cells"`
}
