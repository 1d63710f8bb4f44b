package main

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"cadmas/core"
)

// world is evidence with an outcome in each of its cells, in process.
type world struct {
	policy   core.Policy
	evidence *core.Evidence
	handoffs []core.Handoff
	rng      *rand.Rand
}

func newWorld(candidates, cells int) (*world, error) {
	policy, err := core.NewPolicy("adaptive", core.Params{Gamma: 0.5, Delta: 0.05})
	if err != nil {
		return nil, err
	}
	w := &world{policy: policy, evidence: core.NewEvidence(), rng: rand.New(rand.NewPCG(1, 1))}
	team := make([]core.Candidate, candidates)
	for i := range team {
		team[i] = core.Candidate{Agent: agentName(i), Prior: core.Prior{Confidence: 0.5, Strength: 2}}
	}
	for i := range cells / candidates {
		context, err := core.NewContext(contexts[i%len(contexts)])
		if err != nil {
			return nil, err
		}
		h := core.Handoff{Skill: "skill-" + strconv.Itoa(i/len(contexts)), Context: context, Candidates: team, Explore: true}
		w.handoffs = append(w.handoffs, h)
		for _, c := range team {
			w.learn(h, c.Agent)
		}
	}
	debug.FreeOSMemory() // or clearing away the last world would be timed with this one
	return w, nil
}

func (w *world) learn(h core.Handoff, agent string) {
	w.evidence.Learn(core.Outcome{Cell: core.Cell{Agent: agent, Skill: h.Skill, Context: h.Context}, Score: float64(w.rng.IntN(2))})
}

// microseconds is the median time of a decision in one of the first buckets,
// drawn at random, and of its update if learn is set.
func (w *world) microseconds(buckets int, learn bool) float64 {
	all := make([]float64, *rounds)
	for i := range all {
		n, start := 0, time.Now()
		for ; n%64 != 0 || time.Since(start) < *sample/6; n++ {
			h := w.handoffs[w.rng.IntN(buckets)]
			if d := w.policy.Decide(w.evidence, h, w.rng); learn {
				w.learn(h, d.Agent)
			}
		}
		all[i] = time.Since(start).Seconds() * 1e6 / float64(n)
	}
	return quantile(all, 0.5)
}

func (b *bench) decision() error {
	header("candidates", "cells", "µs a decision, among 1,000 cells", "among all")
	for _, size := range [][2]int{{10, 1000}, {10, 10_000}, {10, 1_000_000}, {100, 10_000}, {1000, 10_000}} {
		w, err := newWorld(size[0], size[1])
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %d | %.1f | %.1f |\n", size[0], size[1], w.microseconds(1000/size[0], false), w.microseconds(len(w.handoffs), false))
	}
	w, err := newWorld(agents, agents*len(contexts))
	if err != nil {
		return err
	}
	ours := w.microseconds(len(contexts), true)
	fmt.Printf("\nA decision and its update for %d agents take %.1f µs.\n", agents, ours)
	if *vowpal == "" {
		return nil
	}
	out, err := exec.CommandContext(b.ctx, *vowpal, "bench/vowpal/timing.py").CombinedOutput()
	theirs, unread := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	if err != nil || unread != nil {
		return fmt.Errorf("time Vowpal Wabbit with %s: %s", *vowpal, out)
	}
	fmt.Printf("Vowpal Wabbit's, called from Python, take %.0f µs: %.0f times as long.\n", theirs, theirs/ours)
	return nil
}
