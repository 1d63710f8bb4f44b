package demo

import (
	"math/rand/v2"

	"cadmas/internal/contract"
)

// kind is a sort of task, whose texts the default tagger puts in one context.
// The simulated agents differ from kind to kind.
type kind struct {
	name  string
	texts []string
}

// The terminal has room for the first three. The dashboard shows them all.
var kinds = [...]kind{
	{"small edits", []string{
		"Fix the typo in the error message in client.py",
		"Rename the function parse_row in loader.py and update its unit test",
		"Add a docstring to the Python class RetryPolicy",
	}},
	{"deep bugs", []string{
		"Debug the race condition between scheduler.go and worker.go that deadlocks under load",
		"Fix the memory leak that the refactor of cache.py caused across three modules",
		"Debug the deadlock between two threads in the Java connection pool",
	}},
	{"sums", []string{
		"Solve the equation 3x^2 - 12x + 9 = 0 for x",
		"Solve the equation 2x^2 + 5x - 3 = 0 for x",
		"Compute the derivative of x^3 * ln(x)",
	}},
	{"proofs", []string{
		"Prove that there are infinitely many primes of the form 4n + 3",
		"Prove that the sum of the first n cubes is the square of an integer",
	}},
	{"drafts", []string{
		"Draft an email that moves Friday's meeting to Monday",
		"Write a short blog post that announces the new release",
	}},
	{"surveys", []string{
		"Search the web for recent papers on cache eviction",
		"Search the web for vendors of hosted tracing, and cite your sources",
	}},
}

// mix is the order in which kinds come up. Small edits are the commonest.
var mix = []int{0, 1, 2, 0, 3, 4, 0, 5}

// agent is a simulated agent: a chance of success for each kind of task.
type agent struct {
	name     string
	about    string
	backbone string
	cost     float64
	success  [len(kinds)]float64
}

const (
	// habit, the last of the team, is the agent that the simulated framework picks most.
	habit = "sim-generalist"
	// breaks is the agent that gets worse, at brokenKind, from driftRound on.
	breaks     = "sim-fast-editor"
	brokenKind = 0
	brokenRate = 0.1

	smallModel, largeModel = "sim-small-model", "sim-large-model"
)

var team = []agent{
	{breaks, "quick at small edits, lost in large ones", smallModel, 0.002, [...]float64{0.97, 0.30, 0.65, 0.20, 0.65, 0.45}},
	{"sim-deep-reasoner", "slow, and good at long problems", largeModel, 0.030, [...]float64{0.75, 0.85, 0.55, 0.75, 0.50, 0.45}},
	{"sim-analyst", "good with numbers and sources", largeModel, 0.010, [...]float64{0.40, 0.25, 0.90, 0.40, 0.45, 0.85}},
	{habit, "fair at everything, and writes well", smallModel, 0.008, [...]float64{0.55, 0.45, 0.55, 0.25, 0.90, 0.55}},
}

// propose stands for a framework's selector, which has a favourite and learns nothing.
func propose(rng *rand.Rand) agent {
	if rng.IntN(3) == 0 {
		return team[len(team)-1]
	}
	return team[rng.IntN(len(team))]
}

func (a agent) chance(kind, round int) float64 {
	if a.name == breaks && kind == brokenKind && round >= driftRound {
		return brokenRate
	}
	return a.success[kind]
}

func (a agent) registration() contract.Agent {
	return contract.Agent{Skills: []string{contract.AnySkill}, Description: "Simulated: " + a.about, Backbone: a.backbone, Cost: &a.cost}
}
