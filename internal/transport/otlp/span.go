// Package otlp translates OpenTelemetry spans into the steps of conversations.
//
// A span is decoded (protobuf.go, json.go) and at once reduced to the few facts that
// matter (span.go, and a file for each dialect). It then waits for the rest of its
// trace (assembler.go). A trace is sorted into turns (trace.go), which become steps
// (turn.go) and are joined by session (thread.go). core/conversation says what they mean.
package otlp

import (
	"bytes"
	"encoding/hex"
	"hash/crc32"
	"strconv"
	"strings"
	"unique"

	"cadmas/internal/contract"
)

// maxText is how much of a message is held. The service masks it, and then keeps less.
const maxText = 16 << 10

type (
	traceID [16]byte
	spanID  [8]byte
)

func (id traceID) String() string { return hex.EncodeToString(id[:]) }
func (id spanID) String() string  { return hex.EncodeToString(id[:]) }

// attribute has its value as text: a string as it is, and anything else as JSON.
type attribute struct{ key, value []byte }

// wireSpan is a span as it was sent. Its bytes are valid until the next one is decoded.
type wireSpan struct {
	trace, id, parent, name []byte
	start, end              int64
	remoteParent, failed    bool
	attributes              []attribute
	// events holds the content of each event under the event's name.
	events []attribute
}

// get returns the first of these attributes that has a value.
func (w *wireSpan) get(keys ...string) []byte {
	for _, key := range keys {
		for _, a := range w.attributes {
			if string(a.key) == key && !redacted(a.value) {
				return a.value
			}
		}
	}
	return nil
}

func redacted(value []byte) bool {
	return len(value) == 0 || string(value) == "__REDACTED__" || string(value) == "[REDACTED]"
}

func (w *wireSpan) number(keys ...string) float64 {
	if value := w.get(keys...); value != nil {
		if n, _ := strconv.ParseFloat(string(value), 64); n > 0 && n < contract.MaxAmount/maxTraceSpans {
			return n
		}
	}
	return 0
}

// endEvent takes the attributes from position first on as an event's. Those of the
// GenAI conventions stay, since some frameworks move a span's content into events.
func (w *wireSpan) endEvent(name []byte, first int) {
	kept := w.attributes[:first]
	for _, a := range w.attributes[first:] {
		if string(a.key) == "content" || string(a.key) == "message" {
			w.events = append(w.events, attribute{name, a.value})
		} else if hasPrefix(a.key, "gen_ai.") {
			kept = append(kept, a)
		}
	}
	w.attributes = kept
}

// kind is the part that a span plays.
type kind uint8

const (
	unknown  kind = iota
	plumbing      // a framework's or Cadmas's own, which says nothing of the conversation
	adapter       // a run that an adapter of Cadmas reports
	aside         // a guardrail or a summary: nothing beneath it is part of the conversation
	workflow      // holds agents, and is none
	agent
	model
	tool
)

// span is what is kept of a span while its trace is incomplete.
type span struct {
	trace      traceID
	id, parent spanID
	start, end int64
	kind       kind
	// root says that it has no parent in its process.
	root, failed bool
	// team stands in for the session where a trace names none.
	namespace, session, team string
	agent                    string

	// tool is a tool's name, and arguments what it was given.
	tool, arguments string

	// The rest is a model call's.
	input        history
	output       answer
	offer        offer
	version      uint32
	tokens, cost float64
}

// size is about how many bytes it takes to hold the span.
func (s *span) size() int {
	return 512 + len(s.input.text) + len(s.arguments) + len(s.output.choice) + 64*(len(s.offer.tools)+len(s.offer.agents))
}

// dialects are applied in order: the two conventions, and then what each framework does its own way.
var dialects = [...]func(*wireSpan, *span){genAI, openInference, adk, agentsSDK, autoGen, langGraph, strands, own}

// reduce returns what matters of a span, or nil if its ids are invalid.
func (w *wireSpan) reduce() *span {
	s := &span{start: w.start, end: max(w.start, w.end), failed: w.failed}
	if len(w.trace) != len(s.trace) || len(w.id) != len(s.id) || (len(w.parent) != 0 && len(w.parent) != len(s.parent)) {
		return nil
	}
	s.trace, s.id = traceID(w.trace), spanID(w.id)
	if s.trace == (traceID{}) || s.id == (spanID{}) {
		return nil
	}
	copy(s.parent[:], w.parent)
	s.root = w.remoteParent || s.parent == spanID{}
	s.session = name(w.get("session.id", "gen_ai.conversation.id"))
	for _, dialect := range dialects {
		dialect(w, s)
	}
	return s
}

// own recognizes the spans of Cadmas, which a Collector may send back.
func own(w *wireSpan, s *span) {
	switch {
	case string(w.name) == "cadmas.conversation":
		s.kind = adapter
	case hasPrefix(w.name, "cadmas.") || w.get("cadmas.decision.id") != nil:
		s.kind, s.session, s.agent = plumbing, "", ""
	}
}

// versionOf returns a hash of what decides an agent's choice, or 0 without its instructions.
func versionOf(instructions, model, tools []byte) uint32 {
	if len(instructions) == 0 {
		return 0
	}
	return crc32.Update(crc32.Update(crc32.ChecksumIEEE(instructions), crc32.IEEETable, model), crc32.IEEETable, tools)
}

// name returns a copy that fits the limit on names, and that equal names share.
func name(value []byte) string {
	if len(value) == 0 {
		return ""
	}
	return unique.Make(clip(value, contract.MaxNameBytes)).Value()
}

func clip(value []byte, limit int) string {
	return strings.ToValidUTF8(string(value[:min(len(value), limit)]), "")
}

func hasPrefix(value []byte, prefix string) bool { return bytes.HasPrefix(value, []byte(prefix)) }
