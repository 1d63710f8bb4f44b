// Package episode plays streams of tasks through routers and scores them.
//
// An [Episode] fixes in advance how every agent would do on every task. A
// router learns only how its own choice did, and all routers meet the same
// luck, so the differences between them have narrow intervals.
package episode

import "cadmas/internal/contract"

// Episode is one team and one stream of tasks.
type Episode struct {
	Seed uint64
	Team []Member
	// Warmup is reported to the router before the first handoff, and is not scored.
	Warmup []Lesson
	Steps  []Step
	// Delay is the number of further handoffs that pass before an outcome is reported.
	Delay int
	// Attempts is the most that are made at a task. With any, steps need Verdicts,
	// and each outcome is reported at once.
	Attempts int
	// SuccessValue, unless zero, is sent with each handoff.
	SuccessValue float64
}

// Member is an agent of the team. Slices in a [Step] are in the team's order.
type Member struct {
	Name string
	// Declared is put in the registry, unless it is nil.
	Declared *contract.Agent
}

// Lesson is the outcome of work that was given to an agent without asking the router.
type Lesson struct {
	Task     contract.Task
	Agent    string
	Observer string
	Score    float64
}

// Step is one task, and what would come of giving it to each agent.
type Step struct {
	// Task is what the router is told.
	Task contract.Task
	// Context names the context that the task is really in.
	Context string
	// From is the agent that holds the task, or [Previous], or empty.
	From string
	// Proposed is the framework's own choice, or empty.
	Proposed string
	// Rates are the true chances of success.
	Rates []float64
	// Scores are the outcomes.
	Scores []float64
	// Verdicts, unless nil, say whether a judge passes each answer. A router hears
	// them in place of the scores.
	Verdicts []bool
	// Regrets are what each choice loses against the episode's benchmark.
	Regrets []float64
	// Costs is nil if the task has none.
	Costs []float64
	// Unjudged says that the outcome is never reported.
	Unjudged bool
	// Unscored leaves the step out of the figures.
	Unscored bool
}

// Case is a source of episodes that differ by chance alone.
type Case struct {
	Name    string
	About   string
	Episode func(seed uint64) Episode
	// Seeds is the number of episodes to play.
	Seeds      int
	Contenders []Contender
	// Published holds another's figures for Measure, by contender.
	Published map[string]float64
	Measure   Metric
}
