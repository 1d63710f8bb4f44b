package contract

import "cmp"

// Record is a past decision with what became of it.
type Record struct {
	Decision
	// Text is the start and the end of the task's text, if the store keeps it.
	Text     string   `json:"text,omitempty"`
	Outcomes []Report `json:"outcomes"`
	Judging  *Judging `json:"judging,omitempty"`
	// Explanation is left out of a list.
	Explanation []string `json:"explanation,omitempty"`
}

// DecisionQuery selects a page of decisions, the newest first.
type DecisionQuery struct {
	Namespace string  `form:"namespace"`
	Agent     string  `form:"agent"`
	Skill     string  `form:"skill"`
	Session   string  `form:"session"`
	Verdict   Verdict `form:"verdict"`
	Limit     int     `form:"limit"`
	Cursor    string  `form:"cursor"`
}

// Validate returns the first problem with the query.
func (q DecisionQuery) Validate() error {
	return cmp.Or(
		checkOptional("namespace", q.Namespace),
		checkOptional("agent", q.Agent),
		checkOptional("skill", q.Skill),
		checkOptional("session", q.Session),
		checkOptional("cursor", q.Cursor),
		q.Verdict.check(),
		checkPage(q.Limit),
	)
}

// DecisionPage answers a DecisionQuery. There may be more while Next is set,
// even after a short page.
type DecisionPage struct {
	Decisions []Record `json:"decisions"`
	Next      string   `json:"next_cursor,omitempty"`
}
