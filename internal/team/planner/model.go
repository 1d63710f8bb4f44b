package planner

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/google/renameio/v2/maybe"

	"cadmas/internal/contract"
	"cadmas/internal/encoder"
	"cadmas/internal/team/competence"
	"cadmas/internal/team/probe"
	"cadmas/internal/team/topology"
)

// Version is that of the model file's format.
const Version = 1

// Model is all that training produces, as it is stored.
type Model struct {
	Version int    `json:"version"`
	Seed    uint64 `json:"seed"`
	// Encoder is the name of the encoder that it was trained with.
	Encoder string `json:"encoder"`
	// Simulated says that the graph generator learned from the simulator.
	Simulated    bool                         `json:"simulated"`
	Validation   competence.Metrics           `json:"validation"`
	Probes       probe.Set                    `json:"probes"`
	Fingerprints map[string]probe.Fingerprint `json:"fingerprints"`
	Competence   *competence.Model            `json:"competence"`
	Topology     *topology.Model              `json:"topology"`
	// RoleVectors holds the encoded text of each role in the topology's pool.
	RoleVectors []encoder.Vector `json:"role_vectors"`
}

// ReadModel reads a model file, and checks that it can be used.
func ReadModel(path string) (*Model, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the team model: %w", err)
	}
	var m Model
	err = json.Unmarshal(data, &m)
	switch {
	case m.Version > Version:
		return nil, fmt.Errorf("%s is a team model of version %d, and this sidecar reads version %d; upgrade it, or train again", path, m.Version, Version)
	case err != nil || m.Version < 1 || !m.whole():
		return nil, fmt.Errorf("%s is not a whole team model; write one with `sidecar train`", path)
	}
	if m.Competence.Scope == nil && m.Encoder == (encoder.NGrams{}).Name() {
		m.scopeFromProbes()
	}
	return &m, nil
}

// scopeFromProbes lets a model whose file does not describe its training data go
// by the sample of it that the probes are.
func (m *Model) scopeFromProbes() {
	var examples []competence.Example
	for i, domain := range m.Probes.Domains {
		for _, task := range domain.Probes {
			examples = append(examples, competence.Example{Vector: encoder.NGrams{}.Vector(task.Text), Domain: i})
		}
	}
	m.Competence.FitScope(examples)
}

func (m *Model) whole() bool {
	domains := len(m.Probes.Domains)
	uneven := func(d probe.Domain) bool { return len(d.Probes)*domains != probe.Count }
	if domains == 0 || len(m.Fingerprints) == 0 || m.Fingerprints[""] != nil || slices.ContainsFunc(m.Probes.Domains, uneven) {
		return false
	}
	for _, fingerprint := range m.Fingerprints {
		if !m.Probes.Fits(fingerprint) {
			return false
		}
	}
	return m.Competence.Fits(domains) && m.Topology.Whole() && len(m.RoleVectors) == len(m.Topology.Pool.Roles)
}

// Inherit keeps the fingerprints that only an earlier model has, which may be
// nil. If its probes were others they cannot be kept, and it returns their names.
func (m *Model) Inherit(earlier *Model) (lost []string) {
	if earlier == nil {
		return nil
	}
	same := slices.EqualFunc(m.Probes.Tasks(), earlier.Probes.Tasks(), func(a, b contract.RecordedTask) bool { return a.Text == b.Text })
	for _, name := range slices.Sorted(maps.Keys(earlier.Fingerprints)) {
		switch fingerprint := earlier.Fingerprints[name]; {
		case m.Fingerprints[name] != nil:
		case same && m.Probes.Fits(fingerprint):
			m.Fingerprints[name] = fingerprint
		default:
			lost = append(lost, name)
		}
	}
	return lost
}

// Write replaces the file at path in one step, so that a running sidecar never
// reads half of it.
func (m *Model) Write(path string) error { return writeJSON(path, m) }

// Register adds a backbone's fingerprint to a model file, from its results on
// the file's probes. It keeps the fields that a later version may have added.
func Register(path, backbone string, results []contract.RecordedTask) (probe.Fingerprint, error) {
	m, err := ReadModel(path)
	if err != nil {
		return nil, err
	}
	fingerprint := m.Probes.Fingerprints(results)[backbone]
	if fingerprint == nil {
		return nil, fmt.Errorf("%q has no score on some of the probes in %s; run it on all %d", backbone, path, probe.Count)
	}
	m.Fingerprints[backbone] = fingerprint

	var fields map[string]json.RawMessage
	data, err := os.ReadFile(path)
	if err = errors.Join(err, json.Unmarshal(data, &fields)); err != nil {
		return nil, fmt.Errorf("read the team model: %w", err)
	}
	if fields["fingerprints"], err = json.Marshal(m.Fingerprints); err != nil {
		return nil, err
	}
	return fingerprint, writeJSON(path, fields)
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = maybe.WriteFile(path, data, 0o644)
	}
	if err != nil {
		return fmt.Errorf("write the team model: %w", err)
	}
	return nil
}
