package history

import "cadmas/internal/contract"

// Delegation is the answer to a task that had a request_id. It is kept whole,
// since a model may not split the task in the same way twice.
type Delegation struct {
	contract.Delegation
	// Digest identifies the body of the request.
	Digest string `json:"digest"`
}

func delegationKey(namespace, requestID string) string { return "a/" + namespace + "\x00" + requestID }

// AddDelegation stores the answer to a request_id.
func (h *History) AddDelegation(namespace, requestID string, d Delegation) error {
	return h.put(delegationKey(namespace, requestID), d)
}

// Delegation returns the answer to a request_id, or nil.
func (h *History) Delegation(namespace, requestID string) (*Delegation, error) {
	d, err := get[Delegation](h, delegationKey(namespace, requestID))
	if d == nil || err != nil || h.hasExpired(d.Entry.Time) {
		return nil, err
	}
	return d, nil
}
