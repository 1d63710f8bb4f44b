package core

import (
	"math/rand/v2"
	"slices"
)

// Formation says whether a backbone works alone or as a team of several roles.
// To a policy the two are candidates like any others. Each backbone has its own
// [Evidence] about them, apart from that about agents.
type Formation string

// The formations.
const (
	Solo   Formation = "solo"
	AsTeam Formation = "team"
)

// The reasons for a formation, beside those that a policy gives.
const (
	// AsPlanned: too little has been learned to depart from the planner's formation.
	AsPlanned Reason = "as_planned"
	// SoloFirst: a team can follow if the backbone fails alone.
	SoloFirst Reason = "solo_first"
)

const (
	// plannedOutcomes is how many outcomes the planner's formation has before it can be overruled.
	plannedOutcomes = 10
	// usualCostRatio is how many times as dear a team is taken to be, if no outcome says.
	usualCostRatio = 10
)

// Formation returns that of the team.
func (t Team) Formation() Formation {
	if len(t.Roles) > 1 {
		return AsTeam
	}
	return Solo
}

// TeamTask is a kind of task, as the choice of a formation sees it.
type TeamTask struct {
	Skill   string
	Context Context
	// Planned is the planner's formation for the query. A planner gives teams the
	// hard queries, so formations are compared only where it planned alike.
	Planned Formation
}

// Cell returns where the outcomes of a formation on such tasks are kept.
func (t TeamTask) Cell(f Formation) Cell {
	return Cell{Agent: string(f), Skill: string(t.Planned) + "/" + t.Skill, Context: t.Context}
}

// FormationRequest asks whether a backbone should take a task alone or as a team.
type FormationRequest struct {
	TeamTask
	// SoloOnly says that there are too few roles for a team.
	SoloOnly bool
	// SuccessValue, Attempts and Failed are as in a [Handoff].
	SuccessValue float64
	Attempts     int
	Failed       []string
}

// ChooseFormation answers from one backbone's evidence. The decision's Agent is
// a [Formation], or empty if no further attempt should be made.
func ChooseFormation(e *Evidence, r FormationRequest, rng *rand.Rand) Decision {
	h := Handoff{
		Skill: r.Cell(Solo).Skill, Context: r.Context, Candidates: []Candidate{{Agent: string(Solo), Prior: uniformPrior}},
		Proposed: string(r.Planned), Explore: true, SuccessValue: r.SuccessValue, Failed: r.Failed,
	}
	if !r.SoloOnly {
		h.Candidates = append(h.Candidates, Candidate{Agent: string(AsTeam), Prior: uniformPrior})
	}
	policy := Policy{rule: rules["adaptive"]}
	if len(r.Failed) > 0 {
		h.Attempts = r.Attempts
		return policy.Decide(e, h, rng)
	}
	d := policy.Decide(e, h, rng)
	if !r.SoloOnly && !slices.ContainsFunc(d.Ratings, func(r Rating) bool { return r.Cost != nil || r.Tokens != nil }) {
		h.Candidates[0].Cost, h.Candidates[1].Cost, h.SuccessValue = new(1.0), new(float64(usualCostRatio)), 0
		d = policy.Decide(e, h, rng)
		d.Ratings[0].Cost, d.Ratings[1].Cost = nil, nil // they were only assumed
	}
	switch {
	case r.SoloOnly:
	case r.Attempts > 1:
		d = Decision{Agent: string(Solo), Reason: SoloFirst, Propensity: 1, Ratings: d.Ratings}
	case e.agentTally(string(r.Planned)).Count < plannedOutcomes:
		d = Decision{Agent: string(r.Planned), Reason: AsPlanned, Propensity: 1, Ratings: d.Ratings}
	}
	return d
}
