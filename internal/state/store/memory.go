package store

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Memory returns a KV for replays and simulations, which write much and seldom
// scan. It drops nothing.
func Memory() KV { return &memory{values: map[string][]byte{}} }

type memory struct {
	mu     sync.RWMutex
	values map[string][]byte
}

func (m *memory) Get(key string) ([]byte, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.values[key], nil
}

func (m *memory) Scan(r Range, visit func(string, []byte) error) error {
	found := map[string][]byte{}
	m.mu.RLock()
	for key, value := range m.values {
		if strings.HasPrefix(key, r.Prefix) && (r.Past == "" || key != r.Past && key < r.Past == r.Reverse) {
			found[key] = value
		}
	}
	m.mu.RUnlock()

	keys := slices.Sorted(maps.Keys(found))
	if r.Reverse {
		slices.Reverse(keys)
	}
	for _, key := range keys {
		if err := visit(key, found[key]); err != nil {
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
		} else {
			m.values[c.Key] = c.Value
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
