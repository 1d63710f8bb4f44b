package contract

import "cmp"

// Retraction takes back outcomes: those with these ids, or the verdicts on one
// agent from Since up to and including Until.
type Retraction struct {
	Namespace string   `json:"namespace,omitempty"`
	IDs       []string `json:"ids,omitempty"`
	Agent     string   `json:"agent,omitempty"`
	Since     Time     `json:"since,omitempty"`
	Until     Time     `json:"until,omitempty"`
	// Source, if set, spares the verdicts of every other source.
	Source Source `json:"source,omitempty"`
	// DryRun asks what would be taken back, and changes nothing.
	DryRun bool `json:"dry_run,omitempty"`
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
	case len(r.IDs) > 0 && (r.Agent != "" || r.Since != "" || r.Until != "" || r.Source != ""):
		return InvalidField.Errorf("ids cannot go with agent, since, until or source; retract by id or by time, not both")
	case r.Source.rank() < 0:
		return InvalidField.Errorf("source is %.40q; use human, program, judge or silence", r.Source)
	case len(r.IDs) == 0 && (r.Agent == "" || r.Since == ""):
		return InvalidField.Errorf("a retraction needs ids, or agent with since and an optional until")
	case r.Until != "" && r.Until.Value().Before(r.Since.Value()):
		return InvalidField.Errorf("until is before since; swap them")
	}
	return nil
}

// Retracted acknowledges a retraction that is on disk.
type Retracted struct {
	// Retracted counts the outcomes that this request took back, or would.
	Retracted int `json:"retracted"`
	// Successes and Failures count the verdicts among them, by source.
	Successes map[Source]int `json:"successes,omitempty"`
	Failures  map[Source]int `json:"failures,omitempty"`
	// Applied says that beliefs already show it. If not, they soon will.
	Applied bool `json:"applied"`
}
