package demo

import "cadmas/internal/contract"

// kind is a sort of task. The simulated agents differ from kind to kind.
type kind struct {
	name       string
	difficulty string
	texts      []string
}

var kinds = [...]kind{
	{"small edits", "easy", []string{
		"Fix the typo in the error message in client.py",
		"Rename the function parse_row in loader.py and update its unit test",
		"Add a docstring to the Python class RetryPolicy",
	}},
	{"deep bugs", "hard", []string{
		"Debug the race condition between scheduler.go and worker.go that deadlocks under load",
		"Fix the memory leak that the refactor of cache.py caused across three modules",
		"Find why the migration script raises a KeyError only after a rollback, and patch the code",
	}},
	{"maths", "medium", []string{
		"Solve the equation 3x^2 - 12x + 9 = 0 for x",
		"What is the probability that two fair dice sum to 9?",
		"Compute the derivative of x^3 * ln(x)",
	}},
}

// agent is a simulated agent: a chance of success for each kind of task.
type agent struct {
	name    string
	about   string
	cost    float64
	success [len(kinds)]float64
}

const (
	// wired is the agent that the simulated framework always proposes.
	wired = "sim-generalist"
	// breaks is the agent that gets worse, at brokenKind, from driftRound on.
	breaks      = "sim-fast-editor"
	brokenKind  = 0
	brokenRate  = 0.15
	driftRound  = 7
	totalRounds = 12
)

var team = []agent{
	{breaks, "quick at small edits, lost in large ones", 0.002, [...]float64{0.95, 0.20, 0.35}},
	{"sim-deep-reasoner", "slow, and good across many files", 0.030, [...]float64{0.75, 0.85, 0.55}},
	{"sim-analyst", "good with numbers", 0.010, [...]float64{0.40, 0.25, 0.90}},
	{wired, "fair at everything", 0.008, [...]float64{0.60, 0.45, 0.55}},
}

func (a agent) chance(kind, round int) float64 {
	if a.name == breaks && kind == brokenKind && round >= driftRound {
		return brokenRate
	}
	return a.success[kind]
}

func (a agent) registration() contract.Agent {
	return contract.Agent{Skills: []string{contract.AnySkill}, Description: "Simulated: " + a.about, Cost: &a.cost}
}
