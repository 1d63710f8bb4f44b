package contract

// Health says which parts of a sidecar are broken.
type Health struct {
	// Status is "ok" or "degraded".
	Status   string            `json:"status"`
	Problems map[string]string `json:"problems,omitempty"`
	// Fleet is nil outside a fleet.
	Fleet *Fleet `json:"fleet,omitempty"`
}

// Fleet says how far a sidecar is from the others.
type Fleet struct {
	// LagSeconds is for how long it may have missed what they learned.
	LagSeconds      float64 `json:"lag_seconds"`
	UnreadMessages  uint64  `json:"unread_messages"`
	UnsentEvents    int     `json:"unsent_events"`
	WaitingOutcomes int     `json:"waiting_outcomes"`
}
