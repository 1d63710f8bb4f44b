package event

import (
	"cmp"
	"slices"

	"cadmas/internal/contract"
)

// Agent is an entry in the registry, which replaces any of the same name.
type Agent struct {
	Namespace   string              `json:"namespace,omitempty"`
	Name        string              `json:"name,omitempty"`
	Skills      []string            `json:"skills,omitempty"`
	Description string              `json:"description,omitempty"`
	Confidence  contract.Confidence `json:"confidence,omitempty"`
	Cost        *float64            `json:"cost,omitempty"`
	Backbone    string              `json:"backbone,omitempty"`
	Revision    string              `json:"revision,omitempty"`
	Disabled    bool                `json:"disabled"`
}

// Declares reports whether the agent has declared a skill, or all of them.
func (a Agent) Declares(skill string) bool {
	return slices.Contains(a.Skills, skill) || slices.Contains(a.Skills, contract.AnySkill)
}

// Removal names an agent that leaves the registry.
type Removal string

// Controls are what an operator sets for a namespace. A field that is left out
// stays as it was.
type Controls struct {
	Name     string        `json:"name,omitempty"`
	Mode     contract.Mode `json:"mode,omitempty"`
	Learning *bool         `json:"learning,omitempty"`
	Share    *float64      `json:"share,omitempty"`
	// Budget is the mean cost that a task is allowed, or zero.
	Budget *float64 `json:"budget,omitempty"`
	Guard  *bool    `json:"guard,omitempty"`
	// GuardReason goes with the mode, if it was the guard that set it.
	GuardReason string `json:"guard_reason,omitempty"`
}

// With returns the controls, with no name, after a later setting.
func (c Controls) With(later Controls) Controls {
	if later.Mode != "" {
		c.Mode, c.GuardReason = later.Mode, later.GuardReason
	}
	c.Name, c.Learning, c.Share = "", cmp.Or(later.Learning, c.Learning), cmp.Or(later.Share, c.Share)
	c.Budget, c.Guard = cmp.Or(later.Budget, c.Budget), cmp.Or(later.Guard, c.Guard)
	return c
}

// Retraction takes back outcomes that were recorded before it: those with these
// IDs, or an agent's from Since to Until. With IDs, Since is the earliest one's time.
type Retraction struct {
	IDs   []string `json:"ids,omitempty"`
	Agent string   `json:"agent,omitempty"`
	Since int64    `json:"since"`
	Until int64    `json:"until,omitempty"`
	// Verdicts narrows an agent's outcomes to its verdicts, and Source to those of one source.
	Verdicts bool            `json:"verdicts,omitempty"`
	Source   contract.Source `json:"source,omitempty"`
}

// Covers reports whether a period takes back an outcome of its agent's. The source
// is that of [Outcome.VerdictSource].
func (r Retraction) Covers(time int64, source contract.Source) bool {
	return r.Since <= time && time <= r.Until && (!r.Verdicts || source != "" && cmp.Or(r.Source, source) == source)
}

// VerdictSource returns who gave the verdict on the work, or "" if the outcome is none.
func (o *Outcome) VerdictSource() contract.Source {
	if o.Interim || o.Status == contract.Unavailable || o.Because != "" {
		return ""
	}
	return cmp.Or(o.Source, contract.FromProgram)
}

// Reset forgets what the outcomes before it taught: of one agent or, if none is
// named, of all. The registry and the controls stay.
type Reset struct {
	Agent string `json:"agent,omitempty"`
}

// Named returns the controls as those of a namespace.
func (c Controls) Named(namespace string) Controls {
	c.Name = namespace
	return c
}

// Deletion discards the namespace's checkpoint, and every event that had arrived before it.
type Deletion struct {
	// Until is as in [Erasure].
	Until int64 `json:"until,omitempty"`
}

// Erasure discards a conversation's events that were recorded before it, and any
// later ones that tell of what had happened by Until, a time on the wall clock.
type Erasure struct {
	Session string `json:"session"`
	Until   int64  `json:"until"`
	// Decisions are those of the session that the sidecar knew.
	Decisions []string `json:"decisions,omitempty"`
}

// Began returns the time of the earliest step that an event tells of or rests on.
func (e Event) Began() int64 {
	began := e.Recorded
	if e.Reading != nil {
		return cmp.Or(e.Reading.Began, began)
	}
	if e.Steps != nil {
		for _, step := range e.Steps.List {
			began = min(began, step.Time)
		}
	}
	return began
}
