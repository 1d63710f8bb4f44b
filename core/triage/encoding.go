package triage

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// record is one stored part of a model. Each has one of its groups of fields.
type record struct {
	Agents []agent `json:"agents,omitempty"`

	From   string  `json:"from,omitempty"`
	Source *source `json:"source,omitempty"`

	First    uint16    `json:"first,omitempty"`
	Requests []request `json:"requests,omitempty"`

	// Weights and Postings hold entries in little-endian binary.
	Weights  []byte `json:"weights,omitempty"`
	Postings []byte `json:"postings,omitempty"`

	// FollowUps counts those that were learned, and FollowUpWeights is like Weights.
	FollowUps       int    `json:"follow_ups,omitempty"`
	FollowUpWeights []byte `json:"follow_up_weights,omitempty"`
}

// These keep a record under 100 kB.
const (
	agentsPerRecord   = 50
	requestsPerRecord = 400
	entriesPerRecord  = 4096
)

// Encode passes the model to emit as JSON records of less than 100 kB. Equal
// models give equal bytes, and one that has learned nothing gives none.
func (m *Model) Encode(emit func(record json.RawMessage) error) error {
	var err error
	write := func(r record) {
		var data []byte
		if err == nil {
			data, err = json.Marshal(r)
		}
		if err == nil {
			err = emit(data)
		}
	}
	for agents := range slices.Chunk(m.agents, agentsPerRecord) {
		write(record{Agents: agents})
	}
	for _, from := range slices.Sorted(maps.Keys(m.sources)) {
		write(record{From: from, Source: m.sources[from]})
	}
	for requests := range slices.Chunk(m.index.requests, requestsPerRecord) {
		write(record{First: m.index.first, Requests: requests})
	}
	m.linear.weights.encode(func(data []byte) { write(record{Weights: data}) })
	m.index.postings.encode(func(data []byte) { write(record{Postings: data}) })
	m.follow.weights.encode(func(data []byte) { write(record{FollowUps: m.follow.seen, FollowUpWeights: data}) })
	return err
}

// Decode restores one record that Encode gave. Pass them in the same order, to a
// new model, and discard the model after an error.
func (m *Model) Decode(data json.RawMessage) error {
	var r record
	err := json.Unmarshal(data, &r)
	if err == nil {
		err = m.restore(r)
	}
	if err != nil {
		return fmt.Errorf("decode learned triage: %w", err)
	}
	return nil
}

var errDamaged = errors.New("a record is too long or refers to something that no earlier one holds")

func (m *Model) restore(r record) error {
	if len(m.agents)+len(r.Agents) > maxAgents || len(m.index.requests)+len(r.Requests) > maxRequests {
		return errDamaged
	}
	for _, a := range r.Agents {
		m.agents = append(m.agents, agent{})
		m.setAgent(agentID(len(m.agents)-1), a)
	}
	known := func(id agentID) bool { return int(id) < len(m.agents) }
	if s := r.Source; s != nil {
		if m.sources == nil {
			return errDamaged
		}
		m.sources[r.From], m.examples = s, max(m.examples, s.Used)
	}
	for _, request := range r.Requests {
		if !known(request.Resolver) || int(request.Doubts) >= len(doubt) || (len(m.index.requests) > 0 && r.First != m.index.first) {
			return errDamaged
		}
		m.index.first, m.index.requests = r.First, append(m.index.requests, request)
	}
	m.follow.seen = max(m.follow.seen, r.FollowUps)
	finite := func(w weight) bool { return w.Mean > -1e6 && w.Mean < 1e6 }
	return errors.Join(
		m.linear.weights.decode(r.Weights, func(w weight) bool { return known(w.Agent) && finite(w) }),
		m.follow.weights.decode(r.FollowUpWeights, func(w weight) bool { return (known(w.Agent) || w.Agent == anyAgent) && finite(w) }),
		m.index.postings.decode(r.Postings, func(p posting) bool { return int(p.Request-m.index.first) < len(m.index.requests) }),
	)
}

func (t *table[V]) encode(write func(data []byte)) {
	batch := make([]entry[V], 0, entriesPerRecord)
	left := t.len
	for _, bucket := range t.buckets {
		for _, e := range bucket {
			batch = append(batch, e)
			if left--; left == 0 || len(batch) == entriesPerRecord {
				data, _ := binary.Append(nil, binary.LittleEndian, batch) // it fails only for a type without a fixed size
				write(data)
				batch = batch[:0]
			}
		}
	}
}

func (t *table[V]) decode(data []byte, valid func(V) bool) error {
	batch := make([]entry[V], len(data)/binary.Size(entry[V]{}))
	if n, err := binary.Decode(data, binary.LittleEndian, batch); err != nil || n != len(data) {
		return errors.New("a record ends in the middle of an entry")
	}
	for _, e := range batch {
		if !valid(e.Value) {
			return errDamaged
		}
		t.insert(e.Term, e.Value)
	}
	return nil
}
