package ledger

import (
	"cmp"
	"slices"

	json "github.com/go-json-experiment/json/v1"

	"cadmas/internal/state/event"
	"cadmas/internal/state/store"
)

// batch gathers one transaction. Its reads see its own changes, and it keeps
// its first error for write to return.
type batch struct {
	kv     store.KV
	values map[string][]byte
	bytes  int
	// These are as in [store.Change].
	urgent, erase bool
	err           error
	// decoded spares each part of a verdict on a long run decoding all the others.
	decoded map[string]*event.Event

	// The rest is what memory must learn once the batch is on disk.
	events    []event.Event
	conflicts map[string][]exclusion // by namespace
	// refolds holds empty events, each at a time from which its namespace is stale.
	refolds []event.Event
	// unsent is the change in the size of the outbox.
	unsent int
}

func (l *Ledger) newBatch() *batch {
	return &batch{kv: l.kv, values: map[string][]byte{}, decoded: map[string]*event.Event{}, conflicts: map[string][]exclusion{}}
}

// set deletes the key if value is nil.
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

func (b *batch) get(key string) []byte {
	value, staged := b.values[key]
	if !staged {
		var err error
		value, err = b.kv.Get(key)
		b.err = cmp.Or(b.err, err)
	}
	return value
}

// eventAt returns nil for an event that has expired.
func (b *batch) eventAt(key string) *event.Event {
	e := b.decoded[key]
	if e == nil && json.Unmarshal(b.get(key), &e) == nil {
		b.decoded[key] = e
	}
	return e
}

// extend adds a position to an index entry.
func (b *batch) extend(key, at string) {
	b.values[key] = append(slices.Clip(b.get(key)), " "+at...)
	b.bytes += len(key) + len(at)
}

func (b *batch) write() error {
	if b.err != nil || len(b.values) == 0 {
		return b.err
	}
	changes := make([]store.Change, 0, len(b.values))
	for key, value := range b.values {
		changes = append(changes, store.Change{Key: key, Value: value, Urgent: b.urgent, Erase: b.erase})
	}
	return b.kv.Write(changes)
}

// deleteKeys deletes any number of keys, in order, in as many transactions as that takes.
func (l *Ledger) deleteKeys(erase bool, keys ...string) error {
	for some := range slices.Chunk(keys, 1000) {
		b := l.newBatch()
		b.erase = erase
		for _, key := range some {
			b.set(key, nil)
		}
		if err := b.write(); err != nil {
			return err
		}
	}
	return nil
}
