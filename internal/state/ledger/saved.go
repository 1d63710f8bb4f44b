package ledger

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/state/store"
)

// The two states that a namespace saves.
const (
	checkpointKind = "checkpoint"
	snapshotKind   = "snapshot"
)

// chunkBytes is about the size of a chunk, which is lines of JSON, each after
// the letter of its kind of record.
const chunkBytes = 256 << 10

// savedState is the header of a stored state. The state itself lies in chunks,
// which are written first, so that storing the header switches to it in one
// step. A header is never changed once it is in use, and nil is the empty state.
type savedState struct {
	ID     string `json:"id"`
	Chunks int    `json:"chunks"`
	// Before is the time up to which the state holds every event.
	Before int64      `json:"before"`
	Rules  fold.Rules `json:"rules"`
	// Since is the time of the last import or deletion. What had arrived by then is discarded.
	Since int64 `json:"since,omitempty"`
	// Revision counts the erasures and deletions that have changed it since it was folded.
	Revision int64 `json:"revision,omitempty"`
}

func (s *savedState) before() int64 {
	if s == nil {
		return 0
	}
	return s.Before
}

func (s *savedState) since() int64 {
	if s == nil {
		return 0
	}
	return s.Since
}

func (s *savedState) isAlteredBy(e event.Event) bool {
	return s != nil && e.Reach() < event.JustBefore(s.Before)
}

// asOf returns an empty state in place of one that a deletion at since discarded.
func (s *savedState) asOf(since int64) *savedState {
	if s == nil || s.Since >= since {
		return s
	}
	return &savedState{ID: "empty", Before: s.Before, Rules: s.Rules, Since: since, Revision: s.Revision + 1}
}

func (s *savedState) chunkKey(namespace string, n int) string {
	return fmt.Sprintf("%s%s/%08d", chunkPrefix(namespace), s.ID, n)
}

// latestSaved returns the latest state that a fold can start from. The caller
// holds the write lock.
func (l *Ledger) latestSaved(ns *namespace) *savedState {
	if s := ns.snapshot; s != nil && s.Rules == l.opts.Rules && s.Before >= ns.checkpoint.before() {
		return s
	}
	return ns.checkpoint
}

func (l *Ledger) readHeader(namespace, kind string) (s *savedState, err error) {
	_, err = l.get(headerKey(namespace, kind), &s)
	return s, err
}

// writeChunks stores a state and returns the header that would make it count.
// The caller holds the upkeep lock until it does, or the chunks could be swept away.
func (l *Ledger) writeChunks(namespace string, state *fold.State) (*savedState, error) {
	w := chunkWriter{kv: l.kv, namespace: namespace, header: &savedState{ID: rand.Text(), Rules: l.opts.Rules}}
	w.record(fold.SummaryRecord, state.Summary)
	if err := state.Encode(w.record); err != nil {
		return nil, err
	}
	return w.header, w.flush()
}

// chunkWriter keeps its first error for flush to return.
type chunkWriter struct {
	kv        store.KV
	namespace string
	header    *savedState
	chunk     []byte
	err       error
}

func (w *chunkWriter) record(kind byte, v any) {
	data, encoded := v.(json.RawMessage)
	if !encoded && w.err == nil {
		data, w.err = json.Marshal(v)
	}
	if w.chunk = append(append(append(w.chunk, kind), data...), '\n'); len(w.chunk) >= chunkBytes {
		w.err = w.flush()
	}
}

func (w *chunkWriter) flush() error {
	if w.err == nil && len(w.chunk) > 0 {
		w.err = w.kv.Write([]store.Change{{Key: w.header.chunkKey(w.namespace, w.header.Chunks), Value: w.chunk}})
		w.header.Chunks++
	}
	w.chunk = nil
	return w.err
}

func (l *Ledger) readChunks(namespace string, s *savedState, visit func(chunk []byte) error) error {
	for n := 0; s != nil && n < s.Chunks; n++ {
		chunk, err := l.kv.Get(s.chunkKey(namespace, n))
		if err != nil {
			return err
		}
		if chunk == nil {
			return fmt.Errorf("part %d of %d of a stored state is missing", n+1, s.Chunks)
		}
		if err := visit(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) readState(namespace string, s *savedState) (*fold.State, error) {
	d := &fold.Decoder{State: fold.New(l.opts.Rules)}
	return d.State, l.readChunks(namespace, s, func(chunk []byte) error { return decodeChunk(d, chunk) })
}

func decodeChunk(d *fold.Decoder, chunk []byte) error {
	for line := range bytes.Lines(chunk) {
		if err := d.Decode(line[0], line[1:]); err != nil {
			return err
		}
	}
	return nil
}

// sweepChunks deletes the chunks that no header refers to. erase is as in
// [store.Change]. The caller holds the upkeep lock.
func (l *Ledger) sweepChunks(name string, erase bool) error {
	var used []*savedState
	if ns := l.namespace(name); ns != nil {
		l.withWriteLock(func() { used = []*savedState{ns.checkpoint, ns.snapshot} })
	}
	var unused []string
	prefix := chunkPrefix(name)
	err := l.kv.Scan(store.Range{Prefix: prefix}, func(key string, _ []byte) error {
		if !slices.ContainsFunc(used, func(s *savedState) bool { return s != nil && strings.HasPrefix(key, prefix+s.ID) }) {
			unused = append(unused, key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.deleteKeys(erase, unused...)
}
