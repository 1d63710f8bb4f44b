// Package export reads and writes the file in which states move between
// sidecars. It is JSON Lines, each with a type and, but for the last, data:
//
//	cadmas_export  the first line: the format and the time
//	namespace      begins one: its name, its controls and the agents seen in outcomes
//	agent          a registry entry, as the API gives it
//	trend          a part of the dashboard's history, with times in Unix nanoseconds
//	observer       whose evidence follows: "" for all, or an agent if beliefs are local
//	evidence       a kind, the agent, skill and context that it is about, and its state
//	checksum       ends the namespace with a SHA-256 of its lines
//	end            the last line, without which the file was cut short
//
// [fold.ExportedRecords] names the other types within a namespace, and a later
// version may add types and fields. Evidence of the kinds cell, skill and agent has
// state.tally, with the count of outcomes and the sum of their scores. Spacing, the
// order of keys, line endings, empty lines and a byte order mark do not matter.
package export

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// format is the version of the file.
const format = 1

// Namespace is one part of an export.
type Namespace struct {
	Name  string
	State *fold.State
}

// The types of line in an export, beside those of fold.ExportedRecords.
const (
	headerType    = "cadmas_export"
	namespaceType = "namespace"
	checksumType  = "checksum"
	endType       = "end"
)

type entry struct {
	Type string          `json:"type"`
	Data json.RawMessage `json:"data,omitempty"`
}

// addTo hashes what a line means, not how it is spaced or its keys are ordered: the
// line as encoding/json writes it after reading it into maps and floats.
func (line entry) addTo(sum hash.Hash) error {
	var value any
	if err := json.Unmarshal(line.Data, &value); err != nil {
		return err
	}
	return json.NewEncoder(sum).Encode([]any{line.Type, value})
}

type header struct {
	Format int           `json:"format"`
	Time   contract.Time `json:"time"`
}

// summary is the part of a summary that means something in another log.
type summary struct {
	event.Controls
	FirstOutcome int64           `json:"first_outcome"`
	Seen         map[string]bool `json:"seen"`
}

// Writer writes an export. It keeps its first error, and writes nothing after it.
type Writer struct {
	out *bufio.Writer
	sum hash.Hash
	err error
}

// NewWriter begins an export that was made at a time.
func NewWriter(out io.Writer, at time.Time) *Writer {
	w := &Writer{out: bufio.NewWriterSize(out, 64<<10), sum: sha256.New()}
	w.line(headerType, header{format, contract.TimeOf(at.Truncate(time.Second))})
	return w
}

// Write adds a namespace.
func (w *Writer) Write(n Namespace) error {
	s := n.State
	w.sum.Reset()
	w.line(namespaceType, summary{s.Brake.Named(n.Name), s.FirstOutcome, s.Seen})
	if err := s.Encode(func(kind byte, record any) { w.line(fold.ExportedRecords[kind], record) }); err != nil {
		return err
	}
	w.line(checksumType, hex.EncodeToString(w.sum.Sum(nil)))
	return w.err
}

// Close writes the last line, without which an export cannot be read.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	fmt.Fprintf(w.out, "{\"type\":%q}\n", endType)
	return w.out.Flush()
}

func (w *Writer) line(kind string, record any) {
	data, encoded := record.(json.RawMessage)
	if !encoded && w.err == nil {
		data, w.err = json.Marshal(record)
	}
	if w.err == nil {
		w.err = entry{kind, data}.addTo(w.sum)
	}
	if w.err == nil {
		_, w.err = fmt.Fprintf(w.out, "{\"type\":%q,\"data\":%s}\n", kind, []byte(data))
	}
}
