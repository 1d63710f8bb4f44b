package history

import (
	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

// Reading is what the latest reading of a conversation says of one of its
// decisions. It follows from the log, so each sidecar makes its own.
type Reading struct {
	// Step is the id of the step that began the decision's job. It is empty if the
	// decision is only part of a job, as a follow-up's or a pool's is.
	Step string `json:"step,omitempty"`
	// Reported says that the job is known from steps, and so are its state and usage.
	Reported bool `json:"reported,omitempty"`
	// Basis sums up what the decision was made from, if steps made it.
	Basis string            `json:"basis,omitempty"`
	State contract.JobState `json:"state,omitempty"`
	// FirstChoice says that it was its sender's first for a user's message, and Opens
	// that it was the first of any sender's.
	FirstChoice bool `json:"first_choice,omitempty"`
	Opens       bool `json:"opens,omitempty"`
	// Credited says that a verdict on the session is about this decision, unless it
	// was given before Asked, in Unix nanoseconds.
	Credited bool  `json:"credited,omitempty"`
	Asked    int64 `json:"asked,omitempty"`

	Cost      *float64 `json:"cost,omitempty"`
	Tokens    *float64 `json:"tokens,omitempty"`
	LatencyMS *float64 `json:"latency_ms,omitempty"`
	Version   string   `json:"version,omitempty"`

	// WrongTurn is nil unless the sender chose wrongly, or may have.
	WrongTurn *contract.Finding  `json:"wrong_turn,omitempty"`
	Review    *contract.Reviewed `json:"review,omitempty"`
}

func readingKey(namespace, id string) string { return "r/" + namespace + "\x00" + id }

// SetReading stores what a reading says of a decision.
func (h *History) SetReading(namespace, id string, r *Reading) error {
	if r.WrongTurn != nil {
		if err := h.Mark(namespace, id, r.WrongTurn.Verdict); err != nil {
			return err
		}
	}
	return h.put(readingKey(namespace, id), r)
}

// Reading returns nil if no reading has covered the decision.
func (h *History) Reading(namespace, id string) (*Reading, error) {
	return get[Reading](h, readingKey(namespace, id))
}

// DropReading forgets what a reading said of a decision. If steps made the decision,
// it goes too, and an empty reading shows that it was no job after all.
func (h *History) DropReading(namespace, id string, r *Reading) error {
	if r.Basis == "" {
		return h.kv.Write([]store.Change{{Key: readingKey(namespace, id)}})
	}
	return h.kv.Write([]store.Change{h.change(readingKey(namespace, id), []byte("{}")), {Key: decisionPrefix(namespace) + id}})
}
