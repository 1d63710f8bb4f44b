// Package event defines the records of the log, as they are stored and as a
// fleet replicates them. Their JSON is a released format: add fields, and never
// rename one or change its meaning.
package event

import (
	"cmp"
	"fmt"
	"time"
)

// Event is one entry in the log.
type Event struct {
	Namespace string `json:"namespace"`
	// Time orders the event: a hybrid logical time in Unix nanoseconds, or an
	// earlier time that the caller gave. The ledger fills it in, and the next four.
	Time int64 `json:"time"`
	// Recorded is the hybrid logical time at which the event was appended.
	Recorded int64 `json:"recorded"`
	// Occurred is the time that the caller gave, if that was too early for the
	// log and Time had to be later.
	Occurred int64 `json:"occurred,omitempty"`
	// Origin and Seq together are the event's id.
	Origin string `json:"origin"`
	Seq    uint64 `json:"seq"`

	// Exactly one of these is set.
	Outcome    *Outcome    `json:"outcome,omitempty"`
	Registered *Agent      `json:"registered,omitempty"`
	Removed    Removal     `json:"removed,omitempty"`
	Brake      *Controls   `json:"brake,omitempty"`
	Retraction *Retraction `json:"retraction,omitempty"`
	Hindsight  *Hindsight  `json:"hindsight,omitempty"`
	Reset      *Reset      `json:"reset,omitempty"`
	Sessions   *Sessions   `json:"sessions,omitempty"`
	Deletion   *Deletion   `json:"deletion,omitempty"`
	Erasure    *Erasure    `json:"erasure,omitempty"`
	Steps      *Steps      `json:"steps,omitempty"`
	Review     *Review     `json:"review,omitempty"`
	Feedback   *Feedback   `json:"feedback,omitempty"`
	Reading    *Reading    `json:"reading,omitempty"`
}

// Payload is what an event says. To add a kind, add its field above and its case
// below; the linter then names every switch that must learn of it.
//
//sumtype:decl
type Payload interface{ payload() }

func (*Outcome) payload()    {}
func (*Agent) payload()      {}
func (Removal) payload()     {}
func (*Controls) payload()   {}
func (*Retraction) payload() {}
func (*Hindsight) payload()  {}
func (*Sessions) payload()   {}
func (*Reset) payload()      {}
func (*Deletion) payload()   {}
func (*Erasure) payload()    {}
func (*Steps) payload()      {}
func (*Review) payload()     {}
func (*Feedback) payload()   {}
func (*Reading) payload()    {}

// Payload returns nil for an event of a later version, which is passed over.
func (e Event) Payload() Payload {
	switch {
	case e.Outcome != nil:
		return e.Outcome
	case e.Registered != nil:
		return e.Registered
	case e.Removed != "":
		return e.Removed
	case e.Brake != nil:
		return e.Brake
	case e.Retraction != nil:
		return e.Retraction
	case e.Hindsight != nil:
		return e.Hindsight
	case e.Sessions != nil:
		return e.Sessions
	case e.Reset != nil:
		return e.Reset
	case e.Deletion != nil:
		return e.Deletion
	case e.Erasure != nil:
		return e.Erasure
	case e.Steps != nil:
		return e.Steps
	case e.Review != nil:
		return e.Review
	case e.Feedback != nil:
		return e.Feedback
	case e.Reading != nil:
		return e.Reading
	}
	return nil
}

// At returns when the event happened.
func (e Event) At() time.Time { return time.Unix(0, cmp.Or(e.Occurred, e.Time)).UTC() }

// Arrived returns when the report first reached a sidecar, in Unix nanoseconds.
func (e Event) Arrived() int64 {
	if e.Outcome != nil && e.Outcome.Held != 0 {
		return e.Outcome.Held
	}
	return e.Recorded
}

// Position is a place in the log's (time, origin, sequence) order, spelled so
// that it sorts as a string. The empty position is before every event.
type Position string

// Position returns the event's place in the log.
func (e Event) Position() Position {
	return Position(fmt.Sprintf("%016x.%s.%016x", e.Time, e.Origin, e.Seq))
}

// JustBefore is the position after all earlier times and before any event at t.
func JustBefore(t int64) Position { return Position(fmt.Sprintf("%016x", max(t, 0))) }

// Reach is the earliest position at which the event alters the fold.
func (e Event) Reach() Position {
	if e.Retraction != nil {
		return JustBefore(e.Retraction.Since)
	}
	return e.Position()
}
