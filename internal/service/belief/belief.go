// Package belief joins what an agent declares with what was measured of it.
package belief

import (
	"slices"

	"cadmas/core"
	"cadmas/internal/contract"
	"cadmas/internal/state/event"
	"cadmas/internal/state/fold"
	"cadmas/internal/team/planner"
)

// Model is a policy with the priors that agents start from.
type Model struct {
	Policy  core.Policy
	Planner *planner.Planner
	// Kappa is how many outcomes a declared confidence is worth.
	Kappa float64
}

// Of is what the policy makes of an observer's evidence in one cell.
func (m Model) Of(state *fold.State, observer string, c core.Cell) core.Belief {
	return m.Policy.Belief(state.Evidence(observer), c.Skill, c.Context, m.Candidate(state, c.Agent, c.Skill, c.Context))
}

// Candidate returns what an agent, registered or not, brings to one cell.
func (m Model) Candidate(state *fold.State, name, skill string, context core.Context) core.Candidate {
	agent, _ := state.Agent(name)
	return core.Candidate{
		Agent:      name,
		Revision:   agent.Revision,
		Prior:      m.Prior(agent, skill, context),
		Cost:       agent.Cost,
		Generalist: slices.Contains(agent.Skills, contract.AnySkill),
	}
}

// undeclaredConfidence is that of an agent which declares none.
const undeclaredConfidence = 0.5

// Prior is Eq. 3's confidence and κ for an agent in one cell. A backbone's
// fingerprint was measured, so it beats what the agent claims.
func (m Model) Prior(agent event.Agent, skill string, context core.Context) core.Prior {
	if measured, known := m.Planner.Prior(agent.Backbone); known {
		return measured
	}
	confidence, claimed := agent.Confidence.For(skill, context)
	if !claimed {
		confidence = undeclaredConfidence
	}
	return core.Prior{Confidence: confidence, Strength: m.Kappa}
}
