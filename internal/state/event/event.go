package ledger

import (
	"fmt"
	"time"

	"cadmas/core"
	"cadmas/internal/contract"
)

// Event is one entry in the log. Exactly one of its last group of fields is set; an
// event with none is from a later version and is passed over.
type Event struct {
	Namespace string `json:"namespace"`
	// Time orders the event: a hybrid logical time in Unix nanoseconds, or an
	// earlier time that the caller gave. Append fills it in, and the next three.
	Time int64 `json:"time"`
	// Recorded is the hybrid logical time at which the event was appended.
	Recorded int64 `json:"recorded"`
	// Origin and Seq together are the event's id.
	Origin string `json:"origin"`
	Seq    uint64 `json:"seq"`

	Outcome    *Outcome            `json:"outcome,omitempty"`
	Registered *contract.Agent     `json:"registered,omitempty"`
	Removed    string              `json:"removed,omitempty"`
	Brake      *contract.Namespace `json:"brake,omitempty"`
	Retraction *Retraction         `json:"retraction,omitempty"`
	Hindsight  *Hindsight          `json:"hindsight,omitempty"`
	Reset      *Reset              `json:"reset,omitempty"`
}

// Outcome is what one report says of one agent in one cell. It needs no
// decision to be understood. A report on a whole run gives several with one ID.
type Outcome struct {
	ID        string   `json:"id"`
	Decisions []string `json:"decisions,omitempty"`
	// Task is a digest of the task of an outcome that stands alone.
	Task string `json:"task,omitempty"`
	core.Cell
	Revision  string          `json:"revision,omitempty"`
	Observer  string          `json:"observer,omitempty"`
	Score     *float64        `json:"score,omitempty"`
	Status    contract.Status `json:"status,omitempty"`
	Cost      *float64        `json:"cost,omitempty"`
	LatencyMS *float64        `json:"latency_ms,omitempty"`
	// Fallback says that the skill and context were a guess.
	Fallback bool `json:"fallback,omitempty"`
	// Learned says that there is a score and that the namespace was learning.
	Learned bool `json:"learned"`
	// Advice is set if the decision was made in shadow mode.
	Advice *Advice `json:"advice,omitempty"`
	// Held is when the report came in, if it then had to wait for its decision.
	Held int64 `json:"held,omitempty"`
	// Round counts, in a fleet, how often reports of this work had been retracted
	// before. Only those of one round are rivals.
	Round int `json:"round,omitempty"`
	contract.Finding
}

// Retraction takes back outcomes that were recorded before it: those with these
// IDs, or an agent's from Since to Until. With IDs, Since is the earliest one's time.
type Retraction struct {
	IDs   []string `json:"ids,omitempty"`
	Agent string   `json:"agent,omitempty"`
	Since int64    `json:"since"`
	Until int64    `json:"until,omitempty"`
}

// At returns the event's time.
func (e Event) At() time.Time { return time.Unix(0, e.Time).UTC() }

// position is a place in the log's (time, origin, sequence) order, spelled so
// that it sorts as a string. The empty position is before every event.
type position string

func (e Event) position() position {
	return position(fmt.Sprintf("%016x.%s.%016x", e.Time, e.Origin, e.Seq))
}

// justBefore is the position after all earlier times and before any event at t.
func justBefore(t int64) position { return position(fmt.Sprintf("%016x", max(t, 0))) }

// reach is the earliest position at which the event alters the fold.
func (e Event) reach() position {
	if e.Retraction != nil {
		return justBefore(e.Retraction.Since)
	}
	return e.position()
}
