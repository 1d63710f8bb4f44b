package core_test

import (
	"math/rand/v2"
	"testing"

	"cadmas/core"
	"cadmas/internal/lab/dataset"
	"cadmas/internal/testkit"
)

// bestMix returns the highest mean score that a fixed mix of agents reaches
// within a mean cost. Two agents are always enough for it.
func bestMix(tasks []dataset.Task, within float64) (best float64) {
	scores, costs := map[string]float64{}, map[string]float64{}
	for _, task := range tasks {
		for agent, score := range task.Outcomes {
			scores[agent] += score / float64(len(tasks))
			costs[agent] += task.Costs[agent] / float64(len(tasks))
		}
	}
	for cheap, low := range costs {
		for dear, high := range costs {
			if low <= within && within < high {
				best = max(best, scores[cheap]+(scores[dear]-scores[cheap])*(within-low)/(high-low))
			}
		}
	}
	return best
}

// paced plays the tasks in a random order from a cold start, and returns the mean score and cost.
func paced(policy core.Policy, tasks []dataset.Task, budget float64, rng *rand.Rand) (score, cost float64) {
	e, pacer, h := core.NewEvidence(), core.Pacer{PerTask: budget}, core.Handoff{Explore: true}
	for _, agent := range dataset.Agents(tasks) {
		h.Candidates = append(h.Candidates, core.Candidate{Agent: agent, Prior: core.Prior{Confidence: 0.5, Strength: 2}})
	}
	for _, i := range rng.Perm(len(tasks)) {
		task := tasks[i]
		h.Skill, h.SuccessValue = task.Skill, pacer.SuccessValue()
		agent := policy.Decide(e, h, rng).Agent
		e.Learn(core.Outcome{Cell: core.Cell{Agent: agent, Skill: task.Skill}, Score: task.Outcomes[agent], Cost: new(task.Costs[agent])})
		pacer.Spend(core.Expense{Cost: task.Costs[agent], SuccessValue: h.SuccessValue})
		score, cost = score+task.Outcomes[agent], cost+task.Costs[agent]
	}
	return score / float64(len(tasks)), cost / float64(len(tasks))
}

func TestABudgetOnRecordedOutcomes(t *testing.T) {
	tasks, err := dataset.Read(testkit.Data(t, "paretobandit.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	policy, err := core.NewPolicy("adaptive", core.Params{})
	if err != nil {
		t.Fatal(err)
	}
	const seeds = 5
	for _, budget := range []float64{0.00025, 0.001, 0.005} {
		var score, cost, most float64
		for seed := range uint64(seeds) {
			s, c := paced(policy, tasks, budget, rand.New(rand.NewPCG(seed, 1)))
			score, cost, most = score+s/seeds, cost+c/seeds, max(most, c)
		}
		mix := bestMix(tasks, budget)
		t.Logf("budget %v: spent %.3f of it, at most %.3f; score %.2f, and the best mix has %.2f", budget, cost/budget, most/budget, 100*score, 100*mix)
		if most > 1.03*budget || score < mix-0.005 {
			t.Errorf("the budget %v was overspent or bought too little", budget)
		}
	}
}
