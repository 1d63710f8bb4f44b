package fold

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// Taught remembers which rows of logs were taught since the last reset. Unlike
// the ids of events, it outlasts the retention and travels in an export.
type Taught struct {
	// rows holds a digest of each row's id, by agent. Steps are under "".
	rows map[string]map[uint64]struct{}
	// resets holds the time of each agent's latest reset, and under "" that of all.
	resets map[string]int64
}

// rowOf leaves out what follows an @, which tells apart the events of a row that
// was taught again after a reset.
func rowOf(id string) uint64 {
	row, _, _ := strings.Cut(id, "@")
	sum := sha256.Sum256([]byte(row))
	return binary.BigEndian.Uint64(sum[:])
}

// Has reports whether the row with this id was taught.
func (t *Taught) Has(agent, id string) bool {
	_, has := t.rows[agent][rowOf(id)]
	return has
}

func stepOf(session, id string) uint64 { return rowOf(fmt.Sprintf("%x %x", session, id)) }

// HasStep reports whether a step of a recorded conversation was taught.
func (t *Taught) HasStep(session, id string) bool {
	_, has := t.rows[""][stepOf(session, id)]
	return has
}

// Len counts the rows.
func (t *Taught) Len() (n int) {
	for _, rows := range t.rows {
		n += len(rows)
	}
	return n
}

// LastReset returns when the agent was last reset, in Unix nanoseconds, or 0.
func (t *Taught) LastReset(agent string) int64 { return max(t.resets[""], t.resets[agent]) }

func (t *Taught) apply(e event.Event) {
	switch o := e.Outcome; {
	case o != nil && o.Task != "" && strings.HasPrefix(o.ID, contract.TaughtPrefix):
		t.add(taughtRecord{Agent: o.Agent, Rows: []uint64{rowOf(o.ID)}})
	case e.Steps != nil && e.Steps.Taught:
		for _, step := range e.Steps.List {
			t.add(taughtRecord{Rows: []uint64{stepOf(e.Steps.Session, step.ID)}})
		}
	case e.Reset != nil:
		if delete(t.rows, e.Reset.Agent); e.Reset.Agent == "" {
			*t = Taught{}
		}
		t.add(taughtRecord{Agent: e.Reset.Agent, Reset: e.Time})
	}
}

type taughtRecord struct {
	Agent string   `json:"agent"`
	Reset int64    `json:"reset,omitempty"`
	Rows  []uint64 `json:"rows,omitempty"`
}

func (t *Taught) add(r taughtRecord) {
	if t.rows == nil {
		t.rows, t.resets = map[string]map[uint64]struct{}{}, map[string]int64{}
	}
	if r.Reset != 0 {
		t.resets[r.Agent] = r.Reset
	}
	for _, row := range r.Rows {
		if t.rows[r.Agent] == nil {
			t.rows[r.Agent] = map[uint64]struct{}{}
		}
		t.rows[r.Agent][row] = struct{}{}
	}
}

func (t *Taught) encode(write func(taughtRecord)) {
	for _, agent := range slices.Sorted(maps.Keys(t.resets)) {
		write(taughtRecord{Agent: agent, Reset: t.resets[agent]})
	}
	for _, agent := range slices.Sorted(maps.Keys(t.rows)) {
		for rows := range slices.Chunk(slices.Sorted(maps.Keys(t.rows[agent])), 4096) {
			write(taughtRecord{Agent: agent, Rows: rows})
		}
	}
}

func (t *Taught) decode(data []byte) error {
	var r taughtRecord
	err := json.Unmarshal(data, &r)
	t.add(r)
	return err
}
