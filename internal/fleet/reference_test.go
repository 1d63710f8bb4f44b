package fleet

import (
	"maps"
	"slices"
	"time"

	"cadmas/internal/contract"
)

// reference is what a fleet should know, worked out with no log, disk or network
// from what its sidecars acknowledged.
type reference struct {
	verdicts []*verdict
	// imported is the part of each agent's totals that came from an import.
	imported map[string]totals
	learning bool
	// descriptions holds each agent's description in the registry.
	descriptions map[string]string
}

func newReference() *reference {
	return &reference{imported: map[string]totals{}, learning: true, descriptions: map[string]string{}}
}

// verdict is one acknowledged outcome. Verdicts with one decision are about one job.
type verdict struct {
	outcome contract.Outcome
	agent   string
	score   float64
	// sent is a time just before it was sent.
	sent                      time.Time
	learned, retracted, reset bool
}

// totals are an agent's verdicts that count, their scores' sum, and how many were learned.
type totals struct {
	outcomes, learned int
	score             float64
}

var sources = []contract.Source{contract.FromJudge, contract.FromProgram, contract.FromHuman}

func (r *reference) totals() map[string]totals {
	all := maps.Clone(r.imported)
	for _, v := range r.verdicts {
		outranked := slices.ContainsFunc(r.verdicts, func(other *verdict) bool {
			return v.outcome.DecisionID != "" && other.outcome.DecisionID == v.outcome.DecisionID && !other.retracted &&
				slices.Index(sources, other.outcome.Source) > slices.Index(sources, v.outcome.Source)
		})
		if v.retracted || v.reset || outranked {
			continue
		}
		sum := all[v.agent]
		if sum.outcomes, sum.score = sum.outcomes+1, sum.score+v.score; v.learned {
			sum.learned++
		}
		all[v.agent] = sum
	}
	return all
}

func (r *reference) retract(agent string, since time.Time) {
	for _, v := range r.verdicts {
		v.retracted = v.retracted || v.agent == agent && !v.sent.Before(since)
	}
}

func (r *reference) reset(agent string) {
	delete(r.imported, agent)
	for _, v := range r.verdicts {
		v.reset = v.reset || v.agent == agent
	}
}

// exported returns what an import of the present state would hold.
func (r *reference) exported() *reference {
	return &reference{imported: r.totals(), learning: r.learning, descriptions: maps.Clone(r.descriptions)}
}
