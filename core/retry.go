package core

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A retry is an attempt at a task on which other agents have failed. Such tasks
// are the hard ones, so retries are kept apart from first attempts. The log-odds
// of a retry's success are a baseline, which follows from the first attempts of
// everyone involved, plus a leaf of a tree of effects that corrects it:
//
//	all retries > agent > who has failed > skill > context

const (
	// difficultyShift is how far the log-odds of other agents fall when an agent
	// fails that was sure to succeed. A likelier failure says less, in proportion.
	difficultyShift = 1.8
	// retryMemory is the number of a skill's first attempts after which a retry counts 1/e.
	retryMemory = 4 * memory
)

// The levels of the tree of retries.
const (
	allRetries = iota
	retriesOfAgent
	retriesAfter
	retriesInSkill
	retriesInContext
	retryLevels
)

// retryKey names a node. What lies below its level is empty.
type retryKey struct {
	Cell
	failed string
	level  int
}

// leafKey takes the failed agents in any order.
func leafKey(c Cell, failed []string) retryKey {
	names := slices.Clone(failed)
	slices.Sort(names)
	return retryKey{c, strings.Join(slices.Compact(names), endOfLabel), retriesInContext}
}

// at returns the key of the node above k, or k itself, that has the level.
func (k retryKey) at(level int) retryKey {
	above := retryKey{level: level}
	if level >= retriesOfAgent {
		above.Agent = k.Agent
	}
	if level >= retriesAfter {
		above.failed = k.failed
	}
	if level >= retriesInSkill {
		above.Skill = k.Skill
	}
	if level >= retriesInContext {
		above.Context = k.Context
	}
	return above
}

func (k retryKey) involves(agent string) bool {
	return k.level > allRetries && k.Agent == agent ||
		k.level >= retriesAfter && slices.Contains(strings.Split(k.failed, endOfLabel), agent)
}

type retryNode struct {
	effect
	key retryKey

	// An agent and a skill learn the cost of a retry.
	spending

	// An agent's node is about one revision, and is watched for a change.
	Revision string   `json:"revision,omitempty"`
	Drop     detector `json:"drop,omitzero"`
	Rise     detector `json:"rise,omitzero"`

	// A leaf holds its outcomes, faded up to the skill's count At, and the mean of their baselines.
	Recent   counts  `json:"recent,omitzero"`
	Baseline float64 `json:"baseline,omitzero"`
	At       int     `json:"at,omitzero"`
	Count    int     `json:"count,omitzero"`
}

// retries is the evidence about retries.
type retries struct {
	nodes map[retryKey]*retryNode
	// order holds the nodes by age, so each comes after its parent.
	order   []*retryNode
	spreads [retryLevels]spread
}

func newRetries() retries {
	r := retries{nodes: map[retryKey]*retryNode{}}
	for level := range r.spreads {
		r.spreads[level] = newSpread()
	}
	return r
}

// node finds or makes a node, and all that lies above it.
func (r *retries) node(key retryKey) *retryNode {
	if n := r.nodes[key]; n != nil {
		return n
	}
	n := &retryNode{key: key, effect: effect{spread: &r.spreads[key.level]}}
	if key.level > allRetries {
		n.parent = &r.node(key.at(key.level - 1)).effect
	}
	r.nodes[key], r.order = n, append(r.order, n)
	return n
}

// agent returns the candidate's node, or nil if its revision has made no retry.
func (r *retries) agent(c Candidate) *retryNode {
	n := r.nodes[retryKey{Cell: Cell{Agent: c.Agent}, level: retriesOfAgent}]
	if n == nil || c.Revision != "" && c.Revision != n.Revision {
		return nil
	}
	return n
}

// remove withdraws nodes. With any node, unwanted must name those below it.
func (r *retries) remove(unwanted func(retryKey) bool) {
	for _, n := range r.order {
		if !unwanted(n.key) {
			continue
		}
		n.spread.receive(n.ToSpread, message{})
		if !unwanted(n.key.at(n.key.level - 1)) {
			n.parent.receive(n.ToParent, message{})
		}
		delete(r.nodes, n.key)
	}
	r.order = slices.DeleteFunc(r.order, func(n *retryNode) bool { return unwanted(n.key) })
}

// restart replaces all that is known of an agent's retries with an expected difference from its peers'.
func (r *retries) restart(agent, revision string, offset float64) *retryNode {
	r.remove(func(k retryKey) bool { return k.level > allRetries && k.Agent == agent })
	n := r.node(retryKey{Cell: Cell{Agent: agent}, level: retriesOfAgent})
	n.Revision, n.Offset = revision, offset
	return n
}

// correction returns the effect at a leaf, seen or not, going by the nodes down to a level.
func (r *retries) correction(leaf retryKey, deepest int) normal {
	var unseen normal
	for level := retriesInContext; level >= allRetries; level-- {
		if level <= deepest {
			if n := r.nodes[leaf.at(level)]; n != nil {
				return n.posterior().plus(unseen)
			}
		}
		unseen.variance += r.spreads[level].Variance
	}
	return unseen
}

// retryBaseline returns the log-odds of an agent after others have failed, given
// everyone's log-odds at a first attempt. It reorders failed.
func retryBaseline(own float64, failed []float64) float64 {
	slices.Sort(failed)
	var shift float64
	for _, logOdds := range slices.Backward(failed) {
		shift -= difficultyShift * logistic(logOdds+shift)
	}
	return own + shift
}

func logistic(logOdds float64) float64 { return 1 / (1 + math.Exp(-logOdds)) }

// firstLogOdds returns a function that gives any agent's log-odds at a first
// attempt, by the evidence alone.
func (e *Evidence) firstLogOdds(skill string, z Context) func(agent string) float64 {
	believe := believeAdaptively(Params{}, e, skill, z)
	return func(agent string) float64 {
		return logit(believe(Candidate{Agent: agent, Prior: uniformPrior}).Mean())
	}
}

// learnRetry is [Evidence.Learn] for an outcome that follows failures.
func (e *Evidence) learnRetry(o Outcome) {
	if o.outdated() {
		return
	}
	r, key := &e.retries, leafKey(o.Cell, o.Failed)
	agent := r.agent(Candidate{Agent: o.Agent, Revision: o.Revision})
	if agent == nil {
		agent = r.restart(o.Agent, o.Revision, 0)
	}
	first, failed := e.firstLogOdds(o.Skill, o.Context), []float64{}
	for name := range strings.SplitSeq(key.failed, endOfLabel) {
		failed = append(failed, first(name))
	}
	baseline, correction := retryBaseline(first(o.Agent), failed), r.correction(key, retriesInContext)

	forecast := correction.plus(normal{mean: baseline}).counts()
	seen := observation{score: o.Score, forecast: forecast.Successes / forecast.total()}
	agent.Drop.observe(seen, -jump, hazard)
	agent.Rise.observe(seen, jump, hazard)
	if d := slices.MaxFunc([]detector{agent.Drop, agent.Rise}, func(a, b detector) int { return cmp.Compare(a.Odds, b.Odds) }); d.Odds > alarmOdds {
		spent, peers := agent.spending, agent.inherited().mean
		agent = r.restart(o.Agent, agent.Revision, correction.mean+d.shift()-peers)
		agent.spending, agent.Changed = spent, true
	}

	leaf := r.node(key)
	e.fadeRetries(leaf)
	leaf.Recent, leaf.Count = leaf.Recent.plus(scored(o.Score)), leaf.Count+1
	leaf.Baseline += (baseline - leaf.Baseline) / leaf.Recent.total()
	leaf.share()
	e.LearnUsage(o, Usage{})
}

func (e *Evidence) fadeRetries(leaf *retryNode) {
	if skill := e.skillEffects[leaf.key.Skill]; skill != nil {
		age := max(skill.Outcomes-leaf.At, 0)
		leaf.Recent, leaf.At = leaf.Recent.times(math.Exp(-float64(age)/retryMemory)), skill.Outcomes
	}
}

// renewRetries fades one leaf in turn, so that a retry that was given up is in time tried again.
func (e *Evidence) renewRetries() {
	if all := e.retries.order; len(all) > 0 {
		if n := all[e.task.Outcomes%len(all)]; n.key.level == retriesInContext {
			e.fadeRetries(n)
			n.share()
		}
	}
}

// share tells the tree what a leaf's outcomes say (one step of expectation propagation).
func (n *retryNode) share() {
	baseline := normal{mean: n.Baseline}
	before := n.prior().plus(baseline).counts()
	n.receive(n.FromChildren, before.plus(n.Recent).message().minus(before.message()).without(baseline))
}

// rateRetry rates a candidate after failures. first is its rating for a first
// attempt, own its log-odds by the evidence alone, and others those of the failed.
func (e *Evidence) rateRetry(c Candidate, key retryKey, first Rating, own float64, others []float64) Rating {
	r, agent := &e.retries, e.retries.agent(c)
	// The tree corrects a baseline without priors, so a declared one gives way as the agent makes retries.
	declared, deepest := logit(first.Mean())-own, allRetries
	rating := Rating{Agent: c.Agent, usage: first.usage}
	if agent != nil {
		declared, deepest = declared/(1+agent.FromChildren.Precision), retriesInContext
		rating.usage = rating.usage.given(&agent.spending)
		if inSkill := r.nodes[key.at(retriesInSkill)]; inSkill != nil {
			rating.usage = rating.usage.given(&inSkill.spending)
		}
		if leaf := r.nodes[key]; leaf != nil {
			rating.Observations = leaf.Count
			for _, known := range []*estimate{&rating.usage.cost, &rating.usage.tokens} {
				known.trust = max(known.trust, trustAfter(leaf.Count)) // or an agent that reports no cost would retry for free
			}
		}
	}
	rating.Posterior = Posterior{}.add(r.correction(key, deepest).plus(normal{mean: retryBaseline(own+declared, others)}).counts())
	return rating
}
