package core

import (
	"encoding/json"
	"fmt"
	"strings"
)

// record is one stored part of the evidence.
type record[State any] struct {
	Kind  string `json:"kind"`
	Agent string `json:"agent,omitempty"`
	Skill string `json:"skill,omitempty"`
	// Context is no Context, since a family's has a label without a value.
	Context map[string]string `json:"context,omitempty"`
	State   State             `json:"state"`
}

// retryState is a node of the tree of retries. Its record holds the rest of its key.
type retryState[Node any] struct {
	Level  int      `json:"level"`
	Failed []string `json:"failed"`
	Node   Node     `json:"node"`
}

// The kinds of record.
const (
	cellRecord          = "cell"
	skillRecord         = "skill"
	agentRecord         = "agent"
	familyRecord        = "family"
	contextEffectRecord = "context_ease"
	skillEffectRecord   = "skill_ease"
	overallEffectRecord = "ease"
	spreadsRecord       = "spreads"
	retryRecord         = "retry"
	retrySpreadsRecord  = "retry_spreads"
)

// Encode passes the evidence to emit as small JSON records, so that a large
// one is never held twice.
func (e *Evidence) Encode(emit func(record json.RawMessage) error) error {
	var err error
	write := func(kind string, c Cell, state any) {
		if err != nil {
			return
		}
		var data []byte
		if data, err = json.Marshal(record[any]{kind, c.Agent, c.Skill, c.Context.Labels(), state}); err == nil {
			err = emit(data)
		}
	}
	// The cells come first and in order, since decoding them rebuilds the trees.
	for _, c := range e.order {
		write(cellRecord, c.name(), c)
	}
	for name, s := range e.skills {
		write(skillRecord, name, s)
	}
	for name, a := range e.agents {
		write(agentRecord, Cell{Agent: name}, a)
	}
	for name, t := range e.families {
		write(familyRecord, name, t)
	}
	for name, context := range e.contextEffects {
		write(contextEffectRecord, name, context)
	}
	for name, skill := range e.skillEffects {
		write(skillEffectRecord, Cell{Skill: name}, skill)
	}
	write(overallEffectRecord, Cell{}, &e.task)
	write(spreadsRecord, Cell{}, &e.spreads)
	for _, n := range e.retries.order {
		write(retryRecord, n.key.Cell, retryState[*retryNode]{n.key.level, strings.Split(n.key.failed, endOfLabel), n})
	}
	if len(e.retries.order) > 0 {
		write(retrySpreadsRecord, Cell{}, &e.retries.spreads)
	}
	return err
}

// Decode restores one record that Encode gave. Pass them in the same order, to
// new evidence. It skips kinds and fields that it does not know.
func (e *Evidence) Decode(data json.RawMessage) error {
	var r record[json.RawMessage]
	err := json.Unmarshal(data, &r)
	if err == nil {
		err = e.restore(r.Kind, Cell{r.Agent, r.Skill, contextOf(r.Context)}, r.State)
	}
	if err != nil {
		return fmt.Errorf("decode evidence: %w", err)
	}
	return nil
}

func (e *Evidence) restore(kind string, name Cell, state []byte) error {
	switch kind {
	case cellRecord:
		return json.Unmarshal(state, e.cell(name))
	case skillRecord:
		return json.Unmarshal(state, e.skills[name])
	case agentRecord:
		return json.Unmarshal(state, e.agents[name.Agent])
	case familyRecord:
		var t tally
		err := json.Unmarshal(state, &t)
		e.families[name] = t
		return err
	case contextEffectRecord:
		return json.Unmarshal(state, e.contextEffects[name])
	case skillEffectRecord:
		return json.Unmarshal(state, e.skillEffects[name.Skill])
	case overallEffectRecord:
		return json.Unmarshal(state, &e.task)
	case spreadsRecord:
		return json.Unmarshal(state, &e.spreads)
	case retryRecord:
		var s retryState[json.RawMessage]
		if err := json.Unmarshal(state, &s); err != nil {
			return err
		}
		if s.Level < allRetries || s.Level >= retryLevels {
			return fmt.Errorf("retries have no level %d", s.Level)
		}
		return json.Unmarshal(s.Node, e.retries.node(leafKey(name, s.Failed).at(s.Level)))
	case retrySpreadsRecord:
		return json.Unmarshal(state, &e.retries.spreads)
	}
	return nil
}
