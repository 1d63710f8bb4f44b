package contract

// Health says which parts of a sidecar are broken.
type Health struct {
	// Status is "ok" or "degraded".
	Status   string            `json:"status"`
	Problems map[string]string `json:"problems,omitempty"`
}
