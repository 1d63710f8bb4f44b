package contract

import "cmp"

// Erasure names a conversation to erase.
type Erasure struct {
	Namespace string `json:"namespace,omitempty"`
	Session   string `json:"session"`
}

// Validate returns the first problem with the erasure.
func (e Erasure) Validate() error {
	return cmp.Or(checkOptional("namespace", e.Namespace), CheckName("session", e.Session))
}
