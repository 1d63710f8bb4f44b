package contract

// OutcomeQuery selects a page of the outcomes that stand alone, the newest first.
type OutcomeQuery struct {
	Namespace string  `form:"namespace"`
	Agent     string  `form:"agent"`
	Skill     string  `form:"skill"`
	Verdict   Verdict `form:"verdict"`
	Since     Time    `form:"since"`
	Until     Time    `form:"until"`
	Retracted bool    `form:"retracted"`
	Failed    bool    `form:"failed"`
	Limit     int     `form:"limit"`
	Cursor    string  `form:"cursor"`
}

// Filters returns the query as one for decisions, whose fields mean the same.
func (q OutcomeQuery) Filters() DecisionQuery {
	return DecisionQuery{
		Namespace: q.Namespace, Agent: q.Agent, Skill: q.Skill, Verdict: q.Verdict,
		Since: q.Since, Until: q.Until, Retracted: q.Retracted, Failed: q.Failed, Limit: q.Limit, Cursor: q.Cursor,
	}
}

// StandaloneOutcome is an outcome that was reported with an agent and a task, and no decision.
type StandaloneOutcome struct {
	Report
	Skill   string `json:"skill"`
	Context Labels `json:"context"`
}

// OutcomePage answers an OutcomeQuery. There may be more while Next is set, even
// after a short page.
type OutcomePage struct {
	Outcomes []StandaloneOutcome `json:"outcomes"`
	Next     string              `json:"next_cursor,omitempty"`
}
