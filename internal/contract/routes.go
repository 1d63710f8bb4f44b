package contract

import (
	"cmp"
	"time"
)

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
	Routes     []Route     `json:"routes"`
	WrongTurns []WrongTurn `json:"detours"`
	// Requests counts the users' messages that began a job, and Unresolved those that nobody resolved.
	Requests   int          `json:"requests"`
	Unresolved int          `json:"unresolved"`
	Reviews    ReviewCounts `json:"reviews"`
	// Versions has the oldest first.
	Versions []Version `json:"versions"`
	// Decisions counts those that were read. Partial says that there are older ones.
	Decisions int  `json:"decisions"`
	Partial   bool `json:"partial"`
}

// Route counts the handoffs from one agent to another.
type Route struct {
	From     string `json:"from"`
	Agent    string `json:"agent"`
	Handoffs int    `json:"handoffs"`
	// WrongTurns counts the sure wrong turns, and Possible the others.
	WrongTurns int `json:"detours"`
	Possible   int `json:"possible"`
}

// WrongTurn sums the times that one wrong turn was taken.
type WrongTurn struct {
	From         string    `json:"from"`
	Agent        string    `json:"agent"`
	BetterAgent  string    `json:"better_agent,omitempty"`
	Count        int       `json:"count"`
	WastedCost   *float64  `json:"wasted_cost,omitempty"`
	WastedTokens *float64  `json:"wasted_tokens,omitempty"`
	WastedMS     *float64  `json:"wasted_ms,omitempty"`
	Examples     []Example `json:"examples"`
}

// Example is a request that took a wrong turn.
type Example struct {
	ID      string `json:"id"`
	Session string `json:"session,omitempty"`
	Text    string `json:"text,omitempty"`
}

// ReviewCounts says how many sure findings people have reviewed, and with how many they agreed.
type ReviewCounts struct {
	Reviewed int `json:"reviewed"`
	Agreed   int `json:"agreed"`
}

// Version counts the first choices that a sender made under one version of its instructions.
type Version struct {
	From       string    `json:"from"`
	Version    string    `json:"version"`
	First      time.Time `json:"first"`
	Last       time.Time `json:"last"`
	Requests   int       `json:"requests"`
	WrongTurns int       `json:"wrong_turns"`
}

// ConfusionQuery selects the requests that went to Agent in place of BetterAgent.
// Without either, it selects those that nobody resolved.
type ConfusionQuery struct {
	Namespace   string `form:"namespace"`
	From        string `form:"from"`
	Agent       string `form:"agent"`
	BetterAgent string `form:"better_agent"`
	Since       Time   `form:"since"`
}

// Validate returns the first problem with the query.
func (q ConfusionQuery) Validate() error {
	if (q.Agent == "") != (q.BetterAgent == "") {
		return InvalidField.Errorf("agent and better_agent go together; leave both out for the requests that nobody resolved")
	}
	return cmp.Or(
		checkOptional("namespace", q.Namespace), checkOptional("from", q.From), checkOptional("agent", q.Agent),
		checkOptional("better_agent", q.BetterAgent), q.Since.check("since"),
	)
}

// Confusion answers a ConfusionQuery.
type Confusion struct {
	Description       string         `json:"description,omitempty"`
	BetterDescription string         `json:"better_description,omitempty"`
	Requests          int            `json:"requests"`
	Groups            []RequestGroup `json:"groups"`
}

// RequestGroup is the requests that a phrase marks or, without one, the rest.
type RequestGroup struct {
	Phrase   string    `json:"phrase,omitempty"`
	Requests int       `json:"requests"`
	Examples []Example `json:"examples"`
}
