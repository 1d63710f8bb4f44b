package contract

import (
	"cmp"
	"strings"

	"cadmas/core"
)

// Estimate is a posterior and the plain count of the outcomes in its cell.
type Estimate struct {
	Alpha        float64 `json:"alpha"`
	Beta         float64 `json:"beta"`
	Mean         float64 `json:"mean"`
	StdDev       float64 `json:"stddev"`
	Observations int     `json:"observations"`
}

// EstimateOf returns b as the API gives it.
func EstimateOf(b core.Belief) Estimate {
	return Estimate{Alpha: b.Alpha, Beta: b.Beta, Mean: b.Mean(), StdDev: b.StdDev(), Observations: b.Observations}
}

// Belief is the estimate for one agent, skill and context.
type Belief struct {
	Agent   string `json:"agent"`
	Skill   string `json:"skill"`
	Context Labels `json:"context"`
	Estimate
}

// BeliefQuery selects a page of beliefs, in order of skill, context and agent.
type BeliefQuery struct {
	Namespace string `form:"namespace"`
	Agent     string `form:"agent"`
	Skill     string `form:"skill"`
	// Context lists labels that a cell must have, as "name=value,name=value".
	Context  string `form:"context"`
	Observer string `form:"observer"`
	Limit    int    `form:"limit"`
	Cursor   string `form:"cursor"`
}

// Validate returns the first problem with the query.
func (q BeliefQuery) Validate() error {
	_, err := q.Labels()
	return cmp.Or(
		checkOptional("namespace", q.Namespace),
		checkOptional("agent", q.Agent),
		checkOptional("skill", q.Skill),
		checkOptional("observer", q.Observer),
		checkPage(q.Limit),
		err,
	)
}

// Labels returns the labels that the query asks for.
func (q BeliefQuery) Labels() (core.Context, error) {
	labels := Labels{}
	for pair := range strings.FieldsFuncSeq(q.Context, func(r rune) bool { return r == ',' }) {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return core.Context{}, InvalidField.Errorf("context has %.80q; write labels as difficulty=hard,tool_use=yes", pair)
		}
		labels[name] = value
	}
	return labels.Parse("context")
}

// BeliefPage answers a BeliefQuery. There is more while Next is set.
type BeliefPage struct {
	Beliefs []Belief `json:"beliefs"`
	Next    string   `json:"next_cursor,omitempty"`
}
