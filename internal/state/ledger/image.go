package ledger

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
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
	Before int64      `json:"before"`
	Rules  fold.Rules `json:"rules"`
}

// A chunk is lines of JSON, each after the letter of its kind of record.
const chunkBytes = 256 << 10

// covers reports whether the event alters what the image holds. im may be nil.
func (im *image) covers(e event.Event) bool {
	return im != nil && e.Reach() < event.JustBefore(im.Before)
}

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
func (l *Ledger) writeChunks(namespace string, s *fold.State, before int64) (*image, error) {
	w := chunkWriter{kv: l.kv, namespace: namespace, image: &image{ID: rand.Text(), Before: before, Rules: l.opts.Rules}}
	w.value(fold.SummaryRecord, s.Summary)
	if err := s.Encode(w.value); err != nil {
		return nil, err
	}
	return w.image, w.flush()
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
func (l *Ledger) readState(namespace string, im *image) (*fold.State, error) {
	r := fold.Decoder{State: fold.New(l.opts.Rules)}
	for n := 0; im != nil && n < im.Chunks; n++ {
		chunk, err := l.kv.Get(im.chunkKey(namespace, n))
		if err != nil {
			return nil, err
		}
		if chunk == nil {
			return nil, fmt.Errorf("part %d of %d of a stored state is missing", n+1, im.Chunks)
		}
		for line := range bytes.Lines(chunk) {
			if err := r.Decode(line[0], line[1:]); err != nil {
				return nil, err
			}
		}
	}
	return r.State, nil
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
