package contract

// TraceStatus says what became of the spans that a sidecar has received since it started.
type TraceStatus struct {
	// Spans counts those that were accepted, and Rejected those that were not.
	Spans    int `json:"spans"`
	Rejected int `json:"rejected"`
	// Read counts the traces that gave steps, and Waiting those that are not yet whole.
	Read    int         `json:"read"`
	Waiting int         `json:"waiting"`
	Notes   []TraceNote `json:"notes"`
}

// TraceNote explains why some traces gave no steps, or fewer findings than they could.
type TraceNote struct {
	Reason string `json:"reason"`
	Traces int    `json:"traces"`
	// Detail says what is missing and how to supply it.
	Detail string `json:"detail"`
	// TraceID is the latest such trace.
	TraceID string `json:"trace_id"`
}
