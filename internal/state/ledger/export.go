package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"hash"
	"io"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
)

// exportFormat is the version of the file that docs/guides/operations.md describes.
const exportFormat = 1

// The types of line in an export, beside those of stateTypes.
const (
	headerType    = "cadmas_export"
	namespaceType = "namespace"
	checksumType  = "checksum"
	endType       = "end"
)

type exportLine struct {
	Type string          `json:"type"`
	Data json.RawMessage `json:"data,omitempty"`
}

type exportHeader struct {
	Format int           `json:"format"`
	Time   contract.Time `json:"time"`
}

// exportSummary is the part of a summary that means something in another log.
type exportSummary struct {
	event.Controls
	FirstOutcome int64           `json:"first_outcome"`
	Seen         map[string]bool `json:"seen"`
}

// checksum follows what lines mean, not how they are spaced or their keys ordered.
type checksum struct{ hash hash.Hash }

func newChecksum() checksum { return checksum{sha256.New()} }

func (c checksum) add(line exportLine) error {
	var value any
	if err := json.Unmarshal(line.Data, &value); err != nil {
		return err
	}
	return json.NewEncoder(c.hash).Encode([]any{line.Type, value})
}

func (c checksum) String() string { return hex.EncodeToString(c.hash.Sum(nil)) }

// Export writes the states of namespaces as JSON Lines. Each holds every event
// that was acknowledged before the call. No handoff or outcome waits for it.
func (l *Ledger) Export(ctx context.Context, out io.Writer, namespaces []string) error {
	w := exportWriter{out: json.NewEncoder(out), sum: newChecksum()}
	w.line(headerType, exportHeader{exportFormat, contract.TimeOf(l.opts.Now().Truncate(time.Second))})
	for _, name := range namespaces {
		state, err := l.copyState(ctx, l.namespace(name))
		if err != nil {
			return err
		}
		if err := w.namespace(name, state); err != nil {
			return err
		}
	}
	if w.err != nil {
		return w.err
	}
	return w.out.Encode(exportLine{Type: endType})
}

// copyState folds a namespace anew. ns may be nil.
func (l *Ledger) copyState(ctx context.Context, ns *namespace) (*fold.State, error) {
	if ns == nil {
		return l.empty, nil
	}
	l.upkeep.Lock()
	defer l.upkeep.Unlock()
	var job foldJob
	l.withTurn(func() {
		job = l.beginFold(ns, l.base(ns), endOfTime)
		ns.meanwhile = nil
	})
	state, _, err := l.fold(ctx, job)
	return state, err
}

// exportWriter keeps its first error, and writes nothing after it.
type exportWriter struct {
	out *json.Encoder
	sum checksum
	err error
}

func (w *exportWriter) namespace(name string, s *fold.State) error {
	w.sum = newChecksum()
	w.line(namespaceType, exportSummary{s.Brake.Named(name), s.FirstOutcome, s.Seen})
	if err := s.Encode(func(kind byte, record any) { w.line(fold.ExportedRecords[kind], record) }); err != nil {
		return err
	}
	w.line(checksumType, w.sum.String())
	return w.err
}

func (w *exportWriter) line(kind string, record any) {
	line := exportLine{Type: kind}
	if w.err == nil {
		line.Data, w.err = json.Marshal(record)
	}
	if w.err == nil {
		w.err = w.sum.add(line)
	}
	if w.err == nil {
		w.err = w.out.Encode(line)
	}
}
