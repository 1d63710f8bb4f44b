package contract

// RecordedTask is one task and how each agent did on it, as files of recorded
// outcomes and the probes of a team model hold it.
type RecordedTask struct {
	// ID is the task's position, from 1, if the file gives none.
	ID    string `json:"id"`
	Text  string `json:"text"`
	Skill string `json:"skill,omitempty"`
	// Context is nil if the file leaves it to the tagger. Empty, it is the one
	// bucket with no labels.
	Context  map[string]string `json:"context,omitzero"`
	Metadata map[string]string `json:"metadata,omitempty"`
	// Expected is the right answer, if one is known.
	Expected string `json:"expected,omitempty"`
	// Outcomes maps an agent to its score from 0 to 1. An agent that did not
	// run the task is missing.
	Outcomes map[string]float64 `json:"outcomes"`
	Costs    map[string]float64 `json:"costs,omitempty"`
	// Verdicts holds what a judge said at the time, which can differ from the outcome.
	Verdicts map[string]float64 `json:"verdicts,omitempty"`
}
