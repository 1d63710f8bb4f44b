package history

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/fxamacker/cbor/v2"

	"cadmas/core/triage"
	"cadmas/internal/contract"
)

// Entry is a decision with what its outcome will need. It is stored, queued for a judge
// and shared in a fleet, so it is a released format: add fields, and never rename one.
type Entry struct {
	contract.Decision
	// Text is the start and the end of the task's text.
	Text string `json:"text,omitempty"`
	// Whole is the task as a judge should see it, where Text is not all of it.
	Whole *Task `json:"whole,omitempty"`
	// TextHash tells whether two of a session's decisions had the same text.
	TextHash uint32 `json:"text_hash,omitempty"`
	// Digest identifies the body of a request that had a request_id.
	Digest string `json:"digest,omitempty"`
	// Revisions holds those of the agents that had one.
	Revisions map[string]string `json:"revisions,omitempty"`
	// TraceParent names the decision's span.
	TraceParent string `json:"traceparent,omitempty"`
	// SenderWorked is what the handoff said of the job that it ended.
	SenderWorked *bool `json:"sender_worked,omitempty"`
	// Opinion is what triage made of the text, for a decision among specialists.
	Opinion triage.Opinion `json:"opinion,omitzero"`
	// Root names the conversation of a decision that has no session, but follows another.
	Root string `json:"root,omitempty"`
	// Arrived is when an observed handoff came, if the caller dated it.
	Arrived time.Time `json:"arrived,omitzero"`
	// FromSteps says that a reading made the decision, as it does on every sidecar.
	FromSteps bool `json:"from_steps,omitempty"`
	// Unit is the conversation by which Group was assigned, at this Share. Both are
	// empty if all sessions were routed.
	Unit  string  `json:"unit,omitempty"`
	Share float64 `json:"share,omitempty"`
	// StatedValue is the success value before any budget. Paced is as in [event.Accounting].
	StatedValue float64  `json:"stated_value,omitempty"`
	Paced       *float64 `json:"paced,omitempty"`
	// NoOutcome says that no work follows from the decision.
	NoOutcome bool `json:"no_outcome,omitempty"`
	// Shared says that another sidecar of the fleet made the decision.
	Shared bool `json:"shared,omitempty"`
}

// chainMark and a decision's id name the conversation that began with it, if it
// had no session. No session's name has a control character.
const chainMark = "\x01"

// Conversation names the one that the decision is part of: its session or, without
// one, its chain of previous decisions.
func (e *Entry) Conversation() string { return cmp.Or(e.Session, e.Root, chainMark+e.ID) }

// Follow puts a decision without a session in the conversation of its previous
// one, which is nil if it is not known.
func (e *Entry) Follow(previous *Entry) {
	if e.Root = chainMark + e.Previous; previous != nil {
		e.Root = previous.Conversation()
	}
}

// AmongSpecialists reports whether the decision handed a request on, and so is no pool's choice.
func (e *Entry) AmongSpecialists() bool {
	return e.Reason == contract.Observed || len(e.Specialists) > 0
}

// Arrival returns when the sidecar heard of the decision.
func (e *Entry) Arrival() time.Time { return cmp.Or(e.Arrived, e.Time) }

// Task is the text of a task, and its metadata as JSON.
type Task struct {
	Text     string          `json:"text,omitempty"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
	// Masked says that masking changed the metadata, and Withheld that none of the task was kept.
	Masked   bool `json:"masked,omitempty"`
	Withheld bool `json:"withheld,omitempty"`
}

// Decisions are stored as CBOR, under their JSON names. They are mostly numbers,
// and JSON took three times as long to write and four times as long to read.
var (
	encoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339NanoUTC}.EncMode()
	decoding, _ = cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode()
)

// packedEntry is an entry in CBOR. Candidates are most of one, so their fields have numbers for names.
type packedEntry struct {
	*Entry
	Candidates []packedCandidate `json:"candidates"`
}

type packedCandidate struct {
	Agent        string   `cbor:"1,keyasint"`
	Mean         float64  `cbor:"2,keyasint"`
	StdDev       float64  `cbor:"3,keyasint"`
	Score        float64  `cbor:"4,keyasint"`
	Observations int      `cbor:"5,keyasint"`
	Cost         *float64 `cbor:"6,keyasint,omitzero"`
	Tokens       *float64 `cbor:"7,keyasint,omitzero"`
	Price        float64  `cbor:"8,keyasint,omitzero"`
}

func pack(e *Entry) ([]byte, error) {
	return encoding.Marshal(packedEntry{e, convert(e.Candidates, func(c contract.Candidate) packedCandidate { return packedCandidate(c) })})
}

func unpack(data []byte) (*Entry, error) {
	p := packedEntry{Entry: &Entry{}}
	err := decoding.Unmarshal(data, &p)
	p.Entry.Candidates = convert(p.Candidates, func(c packedCandidate) contract.Candidate { return contract.Candidate(c) })
	return p.Entry, err
}

// convert keeps nil apart from empty, as JSON does.
func convert[From, To any](list []From, one func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = one(item)
	}
	return converted
}
