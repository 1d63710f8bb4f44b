package core

import (
	"encoding/json"
	"fmt"
)

// record is one stored part of the evidence.
type record struct {
	Kind  string         `json:"kind"`
	Name  string         `json:"agent"`
	Skill string         `json:"skill,omitempty"`
	Key   string         `json:"context,omitempty"`
	Tally tally          `json:"tally,omitzero"`
	Agent *agentEvidence `json:"totals,omitempty"`
}

func (e *Evidence) tallies() map[string]map[Cell]tally {
	return map[string]map[Cell]tally{"cell": e.cells, "family": e.families, "skill": e.skills}
}

// Encode passes the evidence to emit as small JSON records, so that a large
// one is never held twice.
func (e *Evidence) Encode(emit func(record json.RawMessage) error) error {
	write := func(r record) error {
		data, err := json.Marshal(r)
		if err != nil {
			return err
		}
		return emit(data)
	}
	for kind, tallies := range e.tallies() {
		for c, t := range tallies {
			if err := write(record{Kind: kind, Name: c.Agent, Skill: c.Skill, Key: c.Context.key, Tally: t}); err != nil {
				return err
			}
		}
	}
	for name, agent := range e.agents {
		if err := write(record{Kind: "agent", Name: name, Agent: &agent}); err != nil {
			return err
		}
	}
	return nil
}

// Decode restores one record that Encode gave. Pass them in the same order, to
// new evidence.
func (e *Evidence) Decode(data json.RawMessage) error {
	var r record
	if err := json.Unmarshal(data, &r); err != nil {
		return fmt.Errorf("decode evidence: %w", err)
	}
	if tallies, ok := e.tallies()[r.Kind]; ok {
		tallies[Cell{r.Name, r.Skill, Context{r.Key}}] = r.Tally
	} else if r.Agent != nil {
		e.agents[r.Name] = *r.Agent
	}
	return nil
}
