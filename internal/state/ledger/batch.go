package ledger

import (
	"cmp"
	"encoding/json"
	"slices"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// batch gathers one transaction. It keeps its first error for write to return.
type batch struct {
	requests []*request
	values   map[string][]byte
	bytes    int
	err      error

	// unsent is the change to the outbox's size.
	unsent    int
	conflicts map[string][]exclusion // by namespace
	refolds   []event.Event
	// decoded spares each part of a verdict on a long run decoding all the others.
	decoded map[string]*event.Event
}

func newBatch() batch {
	return batch{values: map[string][]byte{}, conflicts: map[string][]exclusion{}, decoded: map[string]*event.Event{}}
}

func (b *batch) set(key string, value []byte) {
	b.values[key] = value
	b.bytes += len(key) + len(value)
}

func (b *batch) encode(value any) []byte {
	data, err := json.Marshal(value)
	b.err = cmp.Or(b.err, err)
	return data
}

func (b *batch) put(key string, value any) { b.set(key, b.encode(value)) }

// get reads through the batch.
func (b *batch) get(kv store.KV, key string) []byte {
	value, staged := b.values[key]
	if !staged {
		var err error
		value, err = kv.Get(key)
		b.err = cmp.Or(b.err, err)
	}
	return value
}

// event reads through the batch. It returns nil for one that has expired.
func (b *batch) eventAt(kv store.KV, key string) *event.Event {
	e := b.decoded[key]
	if e == nil && json.Unmarshal(b.get(kv, key), &e) == nil {
		b.decoded[key] = e
	}
	return e
}

// extend adds a position to an index entry.
func (b *batch) extend(kv store.KV, key, at string) {
	b.values[key] = append(slices.Clip(b.get(kv, key)), " "+at...)
	b.bytes += len(key) + len(at)
}

func (b *batch) write(kv store.KV) error {
	if b.err != nil {
		return b.err
	}
	changes := make([]store.Change, 0, len(b.values))
	for key, value := range b.values {
		changes = append(changes, store.Change{Key: key, Value: value})
	}
	return kv.Write(changes)
}
