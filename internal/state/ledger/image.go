package ledger

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/state/store"
)

// The two images that a namespace keeps.
const (
	checkpointKind = "checkpoint"
	snapshotKind   = "snapshot"
)

// image is the header of a stored state. The state itself lies in chunks, which
// are written first, so that storing the header switches to it in one step.
type image struct {
	ID     string `json:"id"`
	Chunks int    `json:"chunks"`
	// Before is the time up to which the image holds every event.
	Before int64 `json:"before"`
	Rules  Rules `json:"rules"`
}

// A chunk is lines of JSON, each after a letter that says what it is.
const (
	summaryLine  = 's'
	agentLine    = 'a'
	observerLine = 'o' // whose evidence follows
	evidenceLine = 'e'
	trendsLine   = 't'

	chunkBytes = 256 << 10
)

// covers reports whether the event alters what the image holds. im may be nil.
func (im *image) covers(e Event) bool { return im != nil && e.reach() < justBefore(im.Before) }

func (im *image) chunkKey(namespace string, n int) string {
	return fmt.Sprintf("%s%s/%08d", chunkPrefix(namespace), im.ID, n)
}

// readHeader returns nil if there is no such image.
func (l *Ledger) readHeader(namespace, kind string) (*image, error) {
	var im image
	if found, err := l.get(imageKey(namespace, kind), &im); !found || err != nil {
		return nil, err
	}
	return &im, nil
}

// writeChunks stores a state and returns the header that would make it count.
func (l *Ledger) writeChunks(namespace string, s *State, before int64) (*image, error) {
	w := chunkWriter{kv: l.kv, namespace: namespace, image: &image{ID: rand.Text(), Before: before, Rules: s.rules}}
	w.value(summaryLine, s.summary)
	if err := s.encode(w.value); err != nil {
		return nil, err
	}
	return w.image, w.flush()
}

// encode passes on every part of a state but its summary.
func (s *State) encode(write func(kind byte, record any)) (err error) {
	for _, name := range s.names {
		write(agentLine, s.agents[name])
	}
	s.Trends.encode(func(record trendsRecord) { write(trendsLine, record) })
	for observer, evidence := range s.evidence {
		write(observerLine, observer)
		err = cmp.Or(err, evidence.Encode(func(record json.RawMessage) error {
			write(evidenceLine, record)
			return nil
		}))
	}
	return err
}

// chunkWriter keeps its first error for flush to return.
type chunkWriter struct {
	kv        store.KV
	namespace string
	image     *image
	chunk     []byte
	err       error
}

func (w *chunkWriter) value(kind byte, v any) {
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
		w.err = w.kv.Write([]store.Change{{Key: w.image.chunkKey(w.namespace, w.image.Chunks), Value: w.chunk}})
		w.image.Chunks++
	}
	w.chunk = nil
	return w.err
}

// readState returns the state in an image, or the empty state if im is nil.
func (l *Ledger) readState(namespace string, im *image) (*State, error) {
	r := stateReader{state: newState(l.opts.Rules)}
	for n := 0; im != nil && n < im.Chunks; n++ {
		chunk, err := l.kv.Get(im.chunkKey(namespace, n))
		if err != nil {
			return nil, err
		}
		if chunk == nil {
			return nil, fmt.Errorf("part %d of %d of a stored state is missing", n+1, im.Chunks)
		}
		for line := range bytes.Lines(chunk) {
			if err := r.read(line[0], line[1:]); err != nil {
				return nil, err
			}
		}
	}
	return r.state, nil
}

type stateReader struct {
	state    *State
	observer string
}

func (r *stateReader) read(kind byte, data []byte) error {
	switch kind {
	case summaryLine:
		return json.Unmarshal(data, &r.state.summary)
	case agentLine:
		var agent contract.Agent
		if err := json.Unmarshal(data, &agent); err != nil {
			return err
		}
		r.state.register(agent)
	case trendsLine:
		return r.state.Trends.decode(data)
	case observerLine:
		return json.Unmarshal(data, &r.observer)
	case evidenceLine:
		return r.state.evidenceToLearn(r.observer).Decode(data)
	}
	return nil
}

// sweepChunks deletes the chunks of every image but these, which may be nil.
func (l *Ledger) sweepChunks(namespace string, keep ...*image) error {
	var unused []store.Change
	prefix := chunkPrefix(namespace)
	err := l.kv.Scan(store.Range{Prefix: prefix}, func(key string, _ []byte) error {
		if !slices.ContainsFunc(keep, func(im *image) bool { return im != nil && strings.HasPrefix(key, prefix+im.ID) }) {
			unused = append(unused, store.Change{Key: key})
		}
		return nil
	})
	for some := range slices.Chunk(unused, 1000) {
		err = cmp.Or(err, l.kv.Write(some))
	}
	return err
}
