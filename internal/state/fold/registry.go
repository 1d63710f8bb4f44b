package fold

import (
	"maps"
	"slices"

	"cadmas/core/triage"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
)

// registry is the part of a state that agents declare.
type registry struct {
	agents       map[string]event.Agent
	descriptions map[string]triage.Features
	names        []string       // in order
	declarers    map[string]int // by skill
	skills       []string       // in order; replaced, never changed
}

// Agent returns a registry entry.
func (r *registry) Agent(name string) (agent event.Agent, registered bool) {
	agent, registered = r.agents[name]
	return agent, registered
}

// Registered returns the names in the registry, in order. Do not change or keep it.
func (r *registry) Registered() []string { return r.names }

// Skills returns the skills that agents declare by name, in order. Do not change it.
func (r *registry) Skills() []string { return r.skills }

func (r *registry) register(a event.Agent) {
	r.declare(a.Skills, 1)
	r.declare(r.agents[a.Name].Skills, -1)
	r.agents[a.Name], r.descriptions[a.Name] = a, triage.Describe(a.Name, a.Description).Description
	if at, known := slices.BinarySearch(r.names, a.Name); !known {
		r.names = slices.Insert(r.names, at, a.Name)
	}
}

func (r *registry) remove(name string) {
	r.declare(r.agents[name].Skills, -1)
	delete(r.agents, name)
	delete(r.descriptions, name)
	r.names = slices.DeleteFunc(r.names, func(other string) bool { return other == name })
}

func (r *registry) declare(skills []string, change int) {
	for _, skill := range skills {
		if r.declarers[skill] += change; r.declarers[skill] == 0 || skill == contract.AnySkill {
			delete(r.declarers, skill)
		}
	}
	if len(r.skills) != len(r.declarers) {
		r.skills = slices.Sorted(maps.Keys(r.declarers))
	}
}
