package core

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Params are the paper's constants. Its prior strength κ is part of each [Prior].
type Params struct {
	// Gamma weighs the uncertainty penalty (Eq. 7).
	Gamma float64
	// Delta is the margin that a peer must clear (Eq. 8).
	Delta float64
	// Transfer is m, the pseudo-observations that adjacent contexts lend.
	Transfer float64
}

// Candidate is an agent that is eligible for a task.
type Candidate struct {
	Agent    string
	Revision string
	Prior    Prior
	// Cost is the declared cost of a task, or nil.
	Cost *float64
	// Generalist says that the agent declares every skill.
	Generalist bool
	// Open counts the agent's decisions in this cell that await an outcome.
	Open int
}

// Handoff asks who should take a task.
type Handoff struct {
	Skill      string
	Context    Context
	Candidates []Candidate
	// From holds the task now, and Proposed is the framework's own choice.
	// Either counts only if it is a candidate.
	From, Proposed string
	// Explore allows a choice that is made in order to learn.
	Explore bool
	// SuccessValue is what a success is worth in money. At zero, costs count by their ratios.
	SuccessValue float64
	// Attempts is how many the caller will still make at most, this one included.
	// For a task on which nobody has failed, zero means one.
	Attempts int
	// Failed names the agents that have failed on the task, in the order of their
	// attempts. They are not chosen again, even if they are candidates.
	Failed []string
}

// Rating is how a policy sees one candidate.
type Rating struct {
	Agent string
	Belief
	// Cost and Tokens are what the task is expected to take, or nil.
	Cost, Tokens *float64
	// Price is what the expected cost takes off the score.
	Price float64
	Score float64

	usage expectedUsage
	// leastPrice is the least that is plausible.
	leastPrice float64
}

// Decision is a policy's answer.
type Decision struct {
	// Agent is empty if there was no candidate, or no further attempt should be made.
	Agent  string
	Reason Reason
	// Propensity is the probability with which this agent was chosen.
	Propensity float64
	// ChangedBy lists the factors without which the choice would have differed.
	ChangedBy []Factor
	// Ratings is in the order of the handoff's candidates, less those that have
	// failed. After a failure, beliefs and costs are those of a retry.
	Ratings []Rating
	// Plan is the order in which agents are expected to be tried, from Agent on.
	// It is nil for a handoff of one attempt, and under the paper's policies.
	Plan []Step
	// Fallback is the agent, of Agent and those that have failed, whose answer
	// should stand if none passes. It is empty for a handoff of one attempt.
	Fallback string
}

// Policy turns evidence into beliefs and decisions. It holds no state.
type Policy struct {
	name   string
	params Params
	rule   rule
}

// rule is what differs between policies.
type rule struct {
	// believe returns the posterior of any candidate for one skill and context.
	believe func(p Params, e *Evidence, skill string, z Context) func(Candidate) Posterior
	// choose scores the ratings and picks one.
	choose func(p Params, e *Evidence, h Handoff, ratings []Rating, rng *rand.Rand) Decision
	// plans says that the policy orders several attempts. Others choose each as if it were the only one.
	plans bool
}

var rules = map[string]rule{
	"adaptive":    {believeAdaptively, chooseUpperBound, true},
	"cadmas":      {believeWithTransfer, chooseCautiously, false},
	"monolithic":  {believePerContext, chooseOneForAll, false},
	"static":      {believePerSkill, chooseByMean, false},
	"bucket-mean": {believePerContext, chooseByMean, false},
	"thompson":    {believePerContext, chooseBySampling, false},
}

// Policies returns the names that [NewPolicy] takes.
func Policies() []string { return slices.Sorted(maps.Keys(rules)) }

// NewPolicy returns the policy with this name.
func NewPolicy(name string, params Params) (Policy, error) {
	r, ok := rules[name]
	if !ok {
		return Policy{}, fmt.Errorf("there is no policy %q; use one of %s", name, strings.Join(Policies(), ", "))
	}
	return Policy{name, params, r}, nil
}

// Name returns the name that the policy was made with.
func (p Policy) Name() string { return p.name }

// Belief returns what the policy believes of one candidate.
func (p Policy) Belief(e *Evidence, skill string, z Context, c Candidate) Belief {
	return Belief{p.rule.believe(p.params, e, skill, z)(c), e.Observations(Cell{c.Agent, skill, z})}
}

// Decide answers a handoff. It does not change the evidence.
func (p Policy) Decide(e *Evidence, h Handoff, rng *rand.Rand) Decision {
	if h.Attempts > 1 || len(h.Failed) > 0 {
		return p.escalate(e, h, rng)
	}
	return p.decideOnce(e, h, rng)
}

func (p Policy) decideOnce(e *Evidence, h Handoff, rng *rand.Rand) Decision {
	if len(h.Candidates) == 0 {
		return Decision{Reason: NobodyEligible, Propensity: 1}
	}
	ratings, _ := p.rate(e, h)
	d := p.rule.choose(p.params, e, h, ratings, rng)
	d.Ratings = ratings
	if len(ratings) == 1 {
		d.Reason = OnlyCandidate
	}
	return d
}

// rate returns the candidates' ratings for a first attempt, without scores.
func (p Policy) rate(e *Evidence, h Handoff) ([]Rating, priceList) {
	believe := p.rule.believe(p.params, e, h.Skill, h.Context)
	ratings := make([]Rating, len(h.Candidates))
	for i, c := range h.Candidates {
		belief := Belief{believe(c), e.Observations(Cell{c.Agent, h.Skill, h.Context})}
		ratings[i] = Rating{Agent: c.Agent, Belief: belief, usage: e.expectedUsage(c, h)}
	}
	prices := newPriceList(h.SuccessValue, ratings)
	for i := range ratings {
		prices.price(&ratings[i])
	}
	return ratings, prices
}
