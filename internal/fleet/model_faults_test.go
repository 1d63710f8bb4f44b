package fleet

import (
	"errors"
	"sync/atomic"
	"time"

	"cadmas/internal/contract"
	"cadmas/internal/service"
	"cadmas/internal/state/store"
)

// crashingDisk takes so many more writes, as if its process then died.
type crashingDisk struct {
	store.KV
	writes atomic.Int64
}

func (d *crashingDisk) Write(changes []store.Change) error {
	if d.writes.Add(-1) < 0 {
		return errors.New("the process is dead")
	}
	return d.KV.Write(changes)
}

func (m *model) pause() { time.Sleep(time.Duration(m.rng.IntN(6000)) * time.Microsecond) }

func (m *model) cutOff(s *member) bool {
	if !s.joined {
		return false
	}
	s.leave()
	s.joined = false
	return true
}

// kill strikes a few writes from now, while the sidecar joins or catches up.
func (m *model) kill(s *member) bool {
	s.crash.writes.Store(m.rng.Int64N(8))
	s.connect()
	m.pause()
	if s.boot(); m.rng.IntN(2) == 0 {
		s.connect()
	}
	return true
}

func (m *model) backUp(s *member) bool {
	if s.isNew || len(s.results) > 0 || s.fleet.Status().WaitingOutcomes > 0 {
		return false
	}
	s.backup = copyOf(m.t, s.disk)
	return true
}

// replaceDisk first lets the sidecar hand over what only that disk holds.
func (m *model) replaceDisk(s *member, disk store.KV) bool {
	if len(s.results) > 0 {
		return false
	}
	s.flush()
	s.stop()
	s.disk, s.decisions, s.knowsBrake, s.replace = disk, store.Memory(), false, false
	s.boot()
	return true
}

func (m *model) restore(s *member) bool {
	return s.backup != nil && m.replaceDisk(s, copyOf(m.t, s.backup))
}

func (m *model) wipe(s *member) bool {
	if !m.replaceDisk(s, store.Memory()) {
		return false
	}
	s.isNew = true
	return true
}

// importAlone takes the sidecar out of the fleet, and gives it an old export.
func (m *model) importAlone(s *member) bool {
	if !m.wipe(s) {
		return false
	}
	s.restart(service.DefaultSettings(), false).take(m.export)
	switch m.rng.IntN(4) {
	case 0:
		s.replace, m.want, m.jobs = true, m.exported.exported(), nil
		for _, other := range m.members {
			other.knowsBrake = false
		}
	case 1:
		_, err := s.Reset(m.t.Context(), contract.Reset{All: true})
		must(m.t, err)
	}
	s.boot()
	return true
}

func (m *model) loseStream(s *member) bool {
	m.synchronise()
	for _, other := range m.members {
		m.cutOff(other)
	}
	must(m.t, s.fleet.js.DeleteStream(m.t.Context(), "cadmas_log"))
	return true
}
