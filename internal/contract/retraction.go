package contract

import "cmp"

// Retraction takes back outcomes: those with these ids, or one agent's from
// Since up to and including Until.
type Retraction struct {
	Namespace string   `json:"namespace,omitempty"`
	IDs       []string `json:"ids,omitempty"`
	Agent     string   `json:"agent,omitempty"`
	Since     Time     `json:"since,omitempty"`
	Until     Time     `json:"until,omitempty"`
}

// Validate returns the first problem with the retraction.
func (r Retraction) Validate() error {
	err := cmp.Or(
		checkOptional("namespace", r.Namespace),
		checkNames("ids", r.IDs, MaxIDs),
		checkOptional("agent", r.Agent),
		r.Since.check("since"),
		r.Until.check("until"),
	)
	switch {
	case err != nil:
		return err
	case len(r.IDs) > 0 && (r.Agent != "" || r.Since != "" || r.Until != ""):
		return InvalidField.Errorf("ids cannot go with agent, since or until; retract by id or by time, not both")
	case len(r.IDs) == 0 && (r.Agent == "" || r.Since == ""):
		return InvalidField.Errorf("a retraction needs ids, or agent with since and an optional until")
	case r.Until != "" && r.Until.Value().Before(r.Since.Value()):
		return InvalidField.Errorf("until is before since; swap them")
	}
	return nil
}

// Retracted acknowledges a retraction that is on disk.
type Retracted struct {
	// Retracted counts the outcomes that this request took back.
	Retracted int `json:"retracted"`
	// Applied says that beliefs already show it. If not, they soon will.
	Applied bool `json:"applied"`
}
