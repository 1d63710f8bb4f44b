package contract

import "cmp"

// RouteQuery selects the handoffs that Routes sums up.
type RouteQuery struct {
	Namespace string `form:"namespace"`
	Since     Time   `form:"since"`
}

// Validate returns the first problem with the query.
func (q RouteQuery) Validate() error {
	return cmp.Or(checkOptional("namespace", q.Namespace), q.Since.check("since"))
}

// Routes is who hands requests to whom, and where they go wrong.
type Routes struct {
	// Both lists have the commonest first.
	Routes  []Route  `json:"routes"`
	Detours []Detour `json:"detours"`
	// Decisions counts those that were read. Partial says that there are older ones.
	Decisions int  `json:"decisions"`
	Partial   bool `json:"partial"`
}

// Route counts the handoffs from one agent to another.
type Route struct {
	From     string `json:"from"`
	Agent    string `json:"agent"`
	Handoffs int    `json:"handoffs"`
	Detours  int    `json:"detours"`
}

// Detour sums the times that one wrong turn was taken.
type Detour struct {
	From        string    `json:"from"`
	Agent       string    `json:"agent"`
	BetterAgent string    `json:"better_agent,omitempty"`
	Count       int       `json:"count"`
	WastedCost  *float64  `json:"wasted_cost,omitempty"`
	WastedMS    *float64  `json:"wasted_ms,omitempty"`
	Examples    []Example `json:"examples"`
}

// Example is a request that took a wrong turn.
type Example struct {
	ID      string `json:"id"`
	Session string `json:"session,omitempty"`
	Text    string `json:"text,omitempty"`
}
