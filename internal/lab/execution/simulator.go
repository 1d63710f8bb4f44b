package execution

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"cadmas/core"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/team/probe"
)

// The simulator's assumptions. Only the solo rates are data: these constants
// are guesses, and were fixed before any model was trained on them.
const (
	// peers is how many backbones of like strength smooth one recorded trial.
	peers = 4
	// sameDraft is the chance that a call repeats the backbone's first draft,
	// since one model's errors are correlated.
	sameDraft = 0.5
	// wrongAnswers is how many different mistakes there are to agree on.
	wrongAnswers = 3
	// persuasion is the weight of a right answer against a wrong one, since
	// checking is easier than solving.
	persuasion = 1.5

	promptTokens  = 60
	replyTokens   = 250
	bytesPerToken = 4
)

// right is the right answer. The wrong ones count from 1.
const right = 0

// Simulator stands in for a backbone. Each turn drafts an answer at the solo
// rate, then adopts one of the answers before it, its draft included, in
// proportion to their weight. All roles are equally able.
//
// It is not safe for concurrent use.
type Simulator struct {
	rng *rand.Rand
	// nearest lists, for each backbone, the others by likeness of strength.
	nearest map[string][]string
}

// NewSimulator returns a simulator for the backbones in tasks.
func NewSimulator(tasks []dataset.Task, rng *rand.Rand) *Simulator {
	s := &Simulator{rng, map[string][]string{}}
	backbones, strength := dataset.Agents(tasks), probe.Strengths(tasks)
	for i, name := range backbones {
		others := slices.Concat(backbones[:i], backbones[i+1:])
		slices.SortStableFunc(others, func(a, b string) int {
			return cmp.Compare(math.Abs(strength[a]-strength[name]), math.Abs(strength[b]-strength[name]))
		})
		s.nearest[name] = others[:min(peers, len(others))]
	}
	return s
}

// soloRate is half the backbone's own record on the task and half its peers'.
func (s *Simulator) soloRate(backbone string, task dataset.Task) float64 {
	var sum, n float64
	for _, peer := range s.nearest[backbone] {
		if score, ran := task.Outcomes[peer]; ran {
			sum, n = sum+score, n+1
		}
	}
	if n == 0 {
		return task.Outcomes[backbone]
	}
	return (task.Outcomes[backbone] + sum/n) / 2
}

// drafts returns a source of one backbone's unaided answers to one task.
func (s *Simulator) drafts(backbone string, task dataset.Task) func() int {
	rate := s.soloRate(backbone, task)
	fresh := func() int {
		if s.rng.Float64() < rate {
			return right
		}
		return 1 + s.rng.IntN(wrongAnswers)
	}
	first := fresh()
	return func() int {
		if s.rng.Float64() < sameDraft {
			return first
		}
		return fresh()
	}
}

// Run never fails.
func (s *Simulator) Run(_ context.Context, team core.Team, backbone string, task dataset.Task) (Result, error) {
	var result Result
	draft, latest := s.drafts(backbone, task), map[string]int{}
	for _, role := range turns(team) {
		heard := heardBy(role, team, latest)
		latest[role] = s.adopt(append(heard, draft()))
		result = Result{score(latest[role]), result.Tokens + callTokens(task, len(heard))}
	}
	return result, nil
}

// Vote is self-consistency: the commonest of several unaided answers.
func (s *Simulator) Vote(samples int, backbone string, task dataset.Task) Result {
	draft, votes := s.drafts(backbone, task), make([]float64, 1+wrongAnswers)
	for answer := range votes {
		votes[answer] = s.rng.Float64() // less than a vote, to break ties
	}
	for range samples {
		votes[draft()]++
	}
	return Result{score(floats.MaxIdx(votes)), samples * callTokens(task, 0)}
}

func (s *Simulator) adopt(answers []int) int {
	var chosen int
	var total float64
	for _, answer := range answers {
		weight := 1.0
		if answer == right {
			weight = persuasion
		}
		if total += weight; s.rng.Float64()*total < weight {
			chosen = answer
		}
	}
	return chosen
}

func score(answer int) float64 {
	if answer == right {
		return 1
	}
	return 0
}

func callTokens(task dataset.Task, heard int) int {
	return promptTokens + len(task.Text)/bytesPerToken + (heard+1)*replyTokens
}
