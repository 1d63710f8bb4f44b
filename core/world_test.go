package core

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

// world is a simulated team whose true rates are known.
type world struct {
	agents, places, steps int
	rate                  func(agent, place, step int) float64
	// bySkill makes each place a skill, where it is otherwise a context.
	bySkill bool
	// An outcome comes delay steps late, and never with the chance unreported.
	delay      int
	unreported float64
	from       string
}

func steady(steps int, rates ...[]float64) world {
	return world{agents: len(rates), places: len(rates[0]), steps: steps, rate: func(agent, place, _ int) float64 { return rates[agent][place] }}
}

// drifting has one agent that follows a curve, one at 0.6 and two at 0.4.
func drifting(places, steps int, curve func(step int) float64) world {
	return world{agents: 4, places: places, steps: steps, rate: func(agent, _, step int) float64 {
		return []float64{curve(step), 0.6, 0.4, 0.4}[agent]
	}}
}

// between is inside from one step up to another, and otherwise outside.
func between(from, to int, inside, outside float64) func(int) float64 {
	return func(step int) float64 {
		if step >= from && step < to {
			return inside
		}
		return outside
	}
}

func place(i int) Context { return contextOf(map[string]string{"place": strconv.Itoa(i)}) }

func draw(rng *rand.Rand, rate float64) float64 {
	if rng.Float64() < rate {
		return 1
	}
	return 0
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

// regret is the mean loss a task against an oracle, over some seeds.
func (w world) regret(t *testing.T, policy string) float64 {
	const seeds = 8
	var lost float64
	for seed := range seeds {
		lost += w.play(mustPolicy(t, policy), seeded(seed))
	}
	return lost / float64(seeds*w.steps)
}

func (w world) play(p Policy, rng *rand.Rand) (lost float64) {
	e, open, due := NewEvidence(), map[Cell]int{}, map[int]Outcome{}
	h := Handoff{Skill: "code", Explore: true, From: w.from, Candidates: make([]Candidate, w.agents)}
	for step := range w.steps {
		at := rng.IntN(w.places)
		if w.bySkill {
			h.Skill = fmt.Sprint("skill ", at)
		} else {
			h.Context = place(at)
		}
		var best float64
		for i := range h.Candidates {
			name := strconv.Itoa(i)
			h.Candidates[i] = Candidate{Agent: name, Prior: evenPrior, Open: open[Cell{name, h.Skill, h.Context}]}
			best = max(best, w.rate(i, at, step))
		}
		cell := Cell{p.Decide(e, h, rng).Agent, h.Skill, h.Context}
		rate := w.rate(h.position(cell.Agent), at, step)
		lost += best - rate
		open[cell]++
		if rng.Float64() >= w.unreported {
			due[step+w.delay] = Outcome{Cell: cell, Score: draw(rng, rate)}
		}
		if o, ok := due[step]; ok {
			e.Learn(o)
			open[o.Cell]--
		}
	}
	return lost
}

// spreadOver teaches outcomes at an exact rate, evenly mixed.
func spreadOver(e *Evidence, o Outcome, outcomes int, rate float64) {
	for i := range outcomes {
		o.Score = float64(int(float64(i+1)*rate+0.5) - int(float64(i)*rate+0.5))
		e.Learn(o)
	}
}

func work(agent string) Outcome { return Outcome{Cell: Cell{Agent: agent, Skill: "code"}} }

func believed(t *testing.T, e *Evidence, o Outcome) Belief {
	t.Helper()
	return mustPolicy(t, "adaptive").Belief(e, o.Skill, o.Context, Candidate{Agent: o.Agent, Revision: o.Revision, Prior: evenPrior})
}

func decide(t *testing.T, e *Evidence, h Handoff) Decision {
	t.Helper()
	return mustPolicy(t, "adaptive").Decide(e, h, seeded(1))
}
