package store

import (
	"errors"
	"slices"
	"sort"
	"strings"
	"sync"
)

// runLength is the number of keys at which a run is split in two.
const runLength = 512

// Memory returns a KV for replays and simulations. Nothing in it expires.
func Memory() KV { return &memory{values: map[string][]byte{}, runs: [][]string{nil}} }

type memory struct {
	mu     sync.RWMutex
	values map[string][]byte
	// runs hold in order every key that was ever set, so that adding one moves few others.
	runs [][]string
}

// place returns where a key is, or belongs.
func (m *memory) place(key string) (run, at int, found bool) {
	run = sort.Search(len(m.runs)-1, func(i int) bool { return key < m.runs[i+1][0] })
	at, found = slices.BinarySearch(m.runs[run], key)
	return run, at, found
}

func (m *memory) Get(key string) ([]byte, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.values[key], nil
}

func (m *memory) Scan(r Range, visit func(string, []byte) error) error {
	var found []Change
	m.mu.RLock()
	for run, at, _ := m.place(r.Prefix); run < len(m.runs); run, at = run+1, 0 {
		keys := m.runs[run][at:]
		end := sort.Search(len(keys), func(i int) bool { return !strings.HasPrefix(keys[i], r.Prefix) })
		for _, key := range keys[:end] {
			if value := m.values[key]; value != nil && (r.Past == "" || key != r.Past && key < r.Past == r.Reverse) {
				found = append(found, Change{Key: key, Value: value})
			}
		}
		if end < len(keys) {
			break
		}
	}
	m.mu.RUnlock()

	if r.Reverse {
		slices.Reverse(found)
	}
	for _, c := range found {
		if err := visit(c.Key, c.Value); err != nil {
			return unlessStop(err)
		}
	}
	return nil
}

func (m *memory) Write(changes []Change) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		if c.Value == nil {
			delete(m.values, c.Key)
			continue
		}
		m.values[c.Key] = c.Value
		if run, at, found := m.place(c.Key); !found {
			keys := slices.Insert(m.runs[run], at, c.Key)
			if m.runs[run] = keys; len(keys) == runLength {
				m.runs = slices.Replace(m.runs, run, run+1, keys[:runLength/2], slices.Clone(keys[runLength/2:]))
			}
		}
	}
	return nil
}

func unlessStop(err error) error {
	if errors.Is(err, Stop) {
		return nil
	}
	return err
}
